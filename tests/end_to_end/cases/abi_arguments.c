// case: Passes and returns long double, complex, 128-bit, register-pair, in-memory struct and variadic values.
// calls: halve=9000 twin=9000 widen=9000 pair_up=9000 mixed=9000 rotate=9000 add_all=9000
#include <stdarg.h>
#include <stdio.h>
#define FN __attribute__((noinline, used))
struct Pair {
    double x, y;
};
struct Mixed {
    long n;
    double d;
};
struct Big {
    long v[5];
};
static volatile int sink;

FN long double halve(long double x) {
    sink = 1;
    return x / 2;
}
FN _Complex long double twin(long double x) {
    sink = 2;
    return __builtin_complex(x, -2 * x);
}
FN __int128 widen(long a, long b) {
    sink = 3;
    return ((__int128)a << 64) | b;
}
FN struct Pair pair_up(double a, float b) {
    sink = 4;
    return (struct Pair){a + b, a - b};
}
FN struct Mixed mixed(struct Mixed m) {
    sink = 5;
    return (struct Mixed){m.n + 1, m.d * 2};
}
FN struct Big rotate(struct Big b) {
    sink = 6;
    return (struct Big){{b.v[4], b.v[0], b.v[1], b.v[2], b.v[3]}};
}
FN double add_all(int pairs, ...) {
    va_list ap;
    double sum = 0;
    va_start(ap, pairs);
    while (pairs--) {
        sum += va_arg(ap, int);
        sum += va_arg(ap, double);
    }
    va_end(ap);
    sink = 7;
    return sum;
}

int main(void) {
    int bad[7] = {0};
    for (int i = 1; i <= 9000; i++) {
        double d = i;
        bad[0] += halve(i + 0x1p60L) != i / 2.0L + 0x1p59L;
        _Complex long double z = twin(i);
        bad[1] += __real__ z != i || __imag__ z != -2 * i;
        __int128 w = widen(i, i + 5);
        bad[2] += (long)(w >> 64) != i || (long)w != i + 5;
        struct Pair p = pair_up(d, 0.25f);
        bad[3] += p.x != d + 0.25 || p.y != d - 0.25;
        struct Mixed m = mixed((struct Mixed){i, d});
        bad[4] += m.n != i + 1 || m.d != 2 * d;
        struct Big b = rotate((struct Big){{i, 1, 2, 3, -i}});
        bad[5] += b.v[0] != -i || b.v[1] != i || b.v[4] != 3;
        bad[6] += add_all(9, 1, d, 2, d, 3, d, 4, d, 5, d, 6, d, 7, d, 8, d, 9, d) != 45 + 9 * d;
    }
    for (int k = 0; k < 7; k++) printf("kind %d wrong=%d\n", k, bad[k]);
    return 0;
}
