// case: Makes the pages of its own code writable, calls a function until it is demoted, and writes to them.
// calls: hot=3000000
#include "case.h"

#include <stdint.h>
#include <sys/mman.h>

FN void hot(void) { sink += 1; }

int main(void) {
    volatile char* page = (char*)((uintptr_t)hot & ~(uintptr_t)4095);
    printf("%d\n", mprotect((void*)page, 4096, PROT_READ | PROT_WRITE | PROT_EXEC));
    for (int i = 0; i < 3000000; i++) hot();
    page[0] = page[0];
    printf("%ld\n", sink);
}
