/* Long calls over very many tiny ones, for at least that many milliseconds. Prints how many of each it made. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define TRACED __attribute__((noipa))

TRACED static long tiny(long x) { return x + 1; }
TRACED static long small(long x) { return tiny(tiny(x)) + 1; }

TRACED static long batch(void) {
    long sum = 0;
    for (int i = 0; i < 1000000; i++) sum = small(sum);
    return sum;
}

int main(int argc, char** argv) {
    long batches = 0;
    for (; batches < 5 || clock() < atol(argv[argc - 1]) * (CLOCKS_PER_SEC / 1000); batches++)
        if (batch() != 3000000) return 1;
    printf("%ld %ld\n", batches, batches * 2000000);
    return 0;
}
