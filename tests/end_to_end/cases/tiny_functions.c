// case: Calls functions of one to four bytes that lie next to each other without padding, directly and through pointers.
// flags: -Os -falign-functions=1
// calls: nothing=200 same=200 zero=200 next=200 neighbour=100
// may-skip: nothing same zero next
#include <stdio.h>
#define FN __attribute__((noinline, used))

FN void nothing(void) { __asm__ volatile(""); }
FN int same(int x) {
    __asm__ volatile("" : "+r"(x));
    return x;
}
FN int zero(int x) {
    (void)x;
    __asm__ volatile("");
    return 0;
}
FN int next(int x) {
    __asm__ volatile("");
    return x + 1;
}
FN int neighbour(int x) {
    __asm__ volatile("");
    return x * 1000 + 17;
}
static int (*volatile table[])(int) = {same, zero, next};
static void (*volatile idle)(void) = nothing;

int main(void) {
    long sum = 0;
    for (int i = 0; i < 100; i++) {
        nothing();
        idle();
        sum += same(i) + zero(i) + next(i) + neighbour(i);
        for (int k = 0; k < 3; k++) sum += table[k](i);
    }
    printf("sum=%ld\n", sum);
    return 0;
}
