// Calls `tiny` from one place, and prints whether that call still has its target. Exits with 1 if `tiny` ever
// sees another return address. LIBRARY and PROGRAM split it in two, so that the call goes through the PLT.
#include <stdio.h>
#include <string.h>

int run(void);

#ifndef PROGRAM
void* volatile returns_to;

__attribute__((noipa)) void tiny(void) { returns_to = __builtin_return_address(0); }

// Aligned so that the call lies in one cache line.
__attribute__((noipa, aligned(64))) int repeat(long count) {
    while (count-- > 0) tiny();
    return 0;
}

int run(void) {
    char before[4];
    repeat(1);
    char* first = returns_to;
    memcpy(before, first - sizeof before, sizeof before);
    for (int round = 0; round < 1000; round++)
        if (repeat(50000) != 0 || returns_to != first) return 1;
    puts(memcmp(before, first - sizeof before, sizeof before) == 0 ? "kept" : "changed");
    return 0;
}
#endif

#ifndef LIBRARY
int main(void) { return run(); }
#endif
