// case: Has functions whose loop jumps back to byte 0 and to byte 2 of the optimised function.
// calls: drain=10 triangle=10
#include <stdio.h>
#define FN __attribute__((noinline, used))

// The loop head is the first instruction.
FN void drain(long* left, long* turns) {
    __asm__ volatile("1: incq (%1)\n decq (%0)\n jnz 1b" : : "r"(left), "r"(turns) : "cc", "memory");
}
// The loop head follows one two-byte instruction.
FN long triangle(long n) {
    long sum;
    __asm__ volatile("xorl %%eax, %%eax\n1: addq %1, %0\n decq %1\n jnz 1b" : "=&a"(sum), "+D"(n) : : "cc");
    return sum;
}

int main(void) {
    long turns = 0, total = 0;
    for (long i = 1; i <= 10; i++) {
        long left = 10 * i;
        drain(&left, &turns);
        total += triangle(i + 4);
    }
    printf("turns=%ld total=%ld\n", turns, total);
    return 0;
}
