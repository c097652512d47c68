// A little of everything that compilers make hard to patch. `run` returns a checksum of it all.
#include <alloca.h>

#include <cstdlib>

#define KEPT extern "C" __attribute__((noinline, used))

static volatile long sink;

KEPT long twice(long x) { return sink + 2 * x; }
KEPT long negated(long x) { return sink - x; }
KEPT __attribute__((cold)) long rarely(long x) { return sink = x % 3; }

static long (*volatile const operations[])(long) = {twice, negated};

KEPT long tail_call(long x) { return x > 5 ? twice(x + 1) : operations[x & 1](x); }
KEPT long to_library(const char* text) { return std::strtol(text, nullptr, 10); }

KEPT long by_table(long kind, long x) {
    switch (kind) {
        case 0:
            x *= 7;
            [[fallthrough]];
        case 1:
            x ^= sink;
            [[fallthrough]];
        case 2:
            return x;
        case 3:
            return twice(x);
        case 4:
            return x << 3;
        case 5:
            return rarely(x) + sink;
        case 6:
            return -x;
        default:
            __builtin_unreachable();
    }
}

KEPT long by_labels(const unsigned char* code, long x) {
    static void* const labels[] = {&&add, &&flip, &&stop};
    goto* labels[*code++];
add:
    x += 11;
    goto* labels[*code++];
flip:
    x = -x;
stop:
    return x;
}

KEPT long with_cold_part(long count) {
    long sum = 0;
    for (long index = 0; index < count; index++) {
        if (__builtin_expect(index == 9, 0)) sum ^= rarely(sum) * 5;
        sum += twice(index);
    }
    return sum;
}

KEPT long with_arrays(long count) {
    long sum = 0;
    for (long size = 1; size < count; size++) {
        volatile long values[size];
        values[size - 1] = twice(size);
        sum += values[size - 1];
    }
    alignas(64) volatile long aligned = sum;
    auto* more = static_cast<volatile long*>(alloca(count * 8 + 8));
    *more = twice(aligned);
    return *more;
}

KEPT void thrower(long x) {
    if (x % 4 == 0) throw x;
}

KEPT long catcher(long x) {
    struct Guard {
        ~Guard() { sink = 0; }
    };
    try {
        Guard guard;
        thrower(x);
        return 1;
    } catch (long thrown) {
        return thrown;
    }
}

KEPT long run() {
    sink = 0;
    long sum = to_library("42");
    for (long x = 0; x < 14; x++) {
        const unsigned char code[] = {0, 0, static_cast<unsigned char>(1 + x % 2)};
        sum = sum * 3 % 1000003 + tail_call(x);
        sum += by_table(x % 7, x);
        sum += by_labels(code, x);
        sum += with_cold_part(x);
        sum += with_arrays(x);
        sum += catcher(x);
    }
    return sum;
}
