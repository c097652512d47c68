// case: An exception passes through a C library's frames, one with a cleanup, and through the C library's qsort.
// flags: -lcase -fexceptions
// library: c
// calls: c_outer=10 c_inner=10 c_cleanup=10 thrower=20 compare=10 afterwards=20
// paths: main;c_outer;c_inner;thrower=10 main;c_outer;c_cleanup=10 main;compare;thrower=10 main;afterwards=20
// also: stripped
#include "case.h"

#ifdef CASE_LIBRARY
FN void c_cleanup(int* round) { printf("cleanup %d\n", *round); }
FN void c_inner(void (*callback)(void)) {
    callback();
    sink = 1;
}
FN void c_outer(void (*callback)(void), int round) {
    __attribute__((cleanup(c_cleanup))) int guarded = round;
    c_inner(callback);
}
#else
extern "C" void c_outer(void (*callback)(), int round);
FN void thrower() {
    if (sink >= 0) throw 1;
}
FN int compare(const void*, const void*) {
    thrower();
    return sink;
}
FN void afterwards() { sink += 1; }

int main() {
    for (int round = 0; round < 10; round++) {
        try {
            c_outer(thrower, round);
        } catch (int) {
            afterwards();
        }
        int pair[2] = {2, 1};
        try {
            qsort(pair, 2, sizeof(int), compare);
        } catch (int) {
            afterwards();
        }
    }
    printf("caught=%ld\n", sink);
}
#endif
