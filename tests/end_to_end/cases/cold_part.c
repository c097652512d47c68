// case: A function's rare branch, which gcc moves to a separate .cold part, uses the frame and jumps back into the hot loop.
// calls: scan=20 complain=60
// paths: main;scan;complain=60
// also: stripped
#include <stdio.h>
#define FN __attribute__((noinline, used))
static volatile long complaints;

FN __attribute__((cold)) long complain(volatile long* recent, long v) {
    complaints++;
    return recent[v & 3] - v;
}
FN long scan(const long* v, int n) {
    volatile long recent[4] = {11, 22, 33, 44};
    long sum = 0;
    for (int i = 0; i < n; i++) {
        if (__builtin_expect(v[i] < 0, 0)) {
            sum ^= complain(recent, v[i]) * 3;
            sum += recent[0] + recent[1];
        }
        recent[i & 3] = sum += v[i];
    }
    return sum;
}

int main(void) {
    long v[30], total = 0;
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < 30; i++) v[i] = i % 10 == 9 ? -i : i + round;
        total += scan(v, 30);
    }
    printf("total=%ld complaints=%ld\n", total, complaints);
    return 0;
}
