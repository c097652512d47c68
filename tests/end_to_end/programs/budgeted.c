/* Long calls over very many tiny ones, for at least that many milliseconds. Prints how many of each it made,
   and then the code of `tiny` and `batch` as it is at the end. */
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

static void print_code(const char* name, const void* function) {
    printf("%s ", name);
    for (int i = 0; i < 5; i++) printf("%02x", ((const volatile unsigned char*)function)[i]);
    printf("\n");
}

int main(int argc, char** argv) {
    long batches = 0;
    for (; batches < 5 || clock() < atol(argv[argc - 1]) * (CLOCKS_PER_SEC / 1000); batches++)
        if (batch() != 3000000) return 1;
    printf("%ld %ld\n", batches, batches * 2000000);
    print_code("tiny", tiny);
    print_code("batch", batch);
    return 0;
}
