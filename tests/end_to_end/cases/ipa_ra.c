// case: Keeps twelve integers and twelve doubles live across calls to a local leaf, which gcc leaves in caller-saved registers.
// calls: juggle=1 leaf=30000
#include <stdio.h>
#define FN __attribute__((noinline, used))
#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11)
static volatile unsigned long seed = 3, leaf_calls;

static FN void leaf(void) { leaf_calls++; }
FN void juggle(int rounds) {
#define DECLARE(k)                 \
    unsigned long n##k = seed + k; \
    double d##k = (long)seed * 0.5 + k;
    EACH(DECLARE)
    while (rounds--) {
        leaf();
#define UPDATE(k)                    \
    n##k = n##k * 5 + k;             \
    d##k += d##k > 1e6 ? -1e6 : 1.0; \
    __asm__("" : "+r"(n##k), "+x"(d##k));
        EACH(UPDATE)
    }
#define SHOW(k) printf("%2d %lu %.1f\n", k, n##k, d##k);
    EACH(SHOW)
}

int main(void) {
    juggle(10000 * (int)seed);
    printf("leaf calls=%lu\n", leaf_calls);
    return 0;
}
