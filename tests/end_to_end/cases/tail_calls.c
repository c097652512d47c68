// case: Runs a chain of 9000 direct and indirect sibling calls that ends in a tail call into the C library.
// calls: red=3001 green=3000 blue=3000 finish=1
// also: stripped
#include <stdio.h>
#include <stdlib.h>
#define FN __attribute__((noinline, used))
static volatile unsigned long digest;
long red(long left);
static long (*volatile back_to_red)(long) = red;
static const char* volatile digits = "2718";

FN long finish(void) { return strtol(digits, 0, 10); }
FN long blue(long left) {
    digest = digest * 7 + 3;
    return back_to_red(left - 1);
}
FN long green(long left) {
    digest = digest * 5 + 2;
    return blue(left);
}
FN long red(long left) {
    if (left == 0) return finish();
    digest = digest * 3 + 1;
    return green(left);
}

int main(void) {
    long result = red(3000);
    printf("result=%ld digest=%lu\n", result, digest);
    return 0;
}
