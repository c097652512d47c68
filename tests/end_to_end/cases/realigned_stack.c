// case: Functions realign their stack, one with stack arguments and a variable-length array as well.
// calls: aligned=100 aligned_and_variable=100 inspect=200 afterwards=100
// paths: main;aligned;aligned_and_variable;inspect=100 main;aligned;inspect=100 main;afterwards=100
// also: stripped pg
#include "case.h"

#include <stdint.h>

FN void inspect(char* block, uintptr_t alignment) { REQUIRE((uintptr_t)block % alignment == 0); }
FN void afterwards(void) { sink += 1; }
FN long aligned_and_variable(long size, long b, long c, long d, long e, long f, long g, long h) {
    _Alignas(128) char block[128];
    volatile char variable[size];
    variable[size - 1] = 3;
    inspect(block, 128);
    return variable[size - 1] + b + c + d + e + f + g * h;
}
FN long aligned(long size) {
    _Alignas(4096) char block[64];
    inspect(block, 4096);
    return aligned_and_variable(size, 1, 2, 3, 4, 5, size, 7) + 1;
}

int main(void) {
    long sum = 0;
    for (int i = 1; i <= 100; i++) {
        sum += aligned(i * 24);
        afterwards();
    }
    printf("%ld\n", sum);
}
