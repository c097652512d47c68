// case: Calls a function until it is demoted, overwrites its entry with a jump to another, and calls it again.
// builds: gcc no-pie
// calls: original=20000000 replacement=1000 run=2
#include "case.h"

#include <stdint.h>
#include <sys/mman.h>

FN long original(long x) { return x * 1000003 + 1; }
FN long replacement(long x) { return x * 77 + 2; }

FN long run(long calls) {
    long sum = 0;
    for (long i = 0; i < calls; i++) sum ^= original(i);
    return sum;
}

int main(void) {
    printf("%ld\n", run(20000000));
    unsigned char* volatile entry = (unsigned char*)original;
    REQUIRE(mprotect((void*)((uintptr_t)entry & ~(uintptr_t)4095), 4096,
                     PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    unsigned char* volatile other = (unsigned char*)replacement;
    const int32_t distance = other - (entry + 5);
    entry[0] = 0xe9;
    memcpy(entry + 1, &distance, sizeof distance);
    printf("%ld\n", run(1000));
}
