// case: Calls its own IFUNC, directly and through a pointer, and IFUNC-selected functions of the C and maths libraries.
// flags: -fno-builtin -lm
// calls: scale_fast=200 measure=100
#include <math.h>
#include <stdio.h>
#include <string.h>
#define FN __attribute__((noinline, used))
typedef long Scale(long);
static volatile int prefer_fast = 1, sink;

FN long scale_slow(long x) {
    sink = 1;
    return -x;
}
FN long scale_fast(long x) {
    sink = 2;
    return x * 3;
}
__attribute__((used)) Scale* pick_scale(void) { return prefer_fast ? scale_fast : scale_slow; }
long scale(long) __attribute__((ifunc("pick_scale")));
FN long measure(const char* text, double x) { return (long)strlen(text) + (long)floor(x); }

int main(void) {
    Scale* volatile by_pointer = scale;
    long sum = 0;
    for (int i = 0; i < 100; i++) sum += scale(i) + by_pointer(i + 1) + measure(&"abcdefgh"[i % 8], i / 4.0);
    printf("sum=%ld\n", sum);
    return 0;
}
