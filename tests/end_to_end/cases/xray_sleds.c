// case: Has every kind of XRay function sled, in the program and in a library, beside a function without any.
// flags: -lcase
// library: yes
// builds: xray-no-runtime xray-stripped xray-entry-only xray-exit-only xray-endbr
// calls: logs_argument=20 tail_calls=20 without_sleds=0 library_work=20 two_exits=20
// paths: main;logs_argument;tail_calls=20 main;logs_argument;library_work=20 main;two_exits=20
#include "case.h"

#ifdef CASE_LIBRARY
FN long library_work(long x) { return sink += x; }
#else
long library_work(long x);
FN __attribute__((xray_never_instrument)) long without_sleds(long x) { return library_work(x) + 1; }
FN long tail_calls(long x) {
    sink += 1;
    return without_sleds(x * 3);
}
FN __attribute__((xray_always_instrument, xray_log_args(1))) long logs_argument(long x) {
    return tail_calls(x) + x;
}
FN long two_exits(long x) {
    if (x & 1) return x;
    printf("even %ld\n", x);
    return sink;
}

int main(void) {
    long sum = 0;
    for (int i = 0; i < 20; i++) {
        sum += logs_argument(i);
        sum += two_exits(i);
    }
    printf("%ld\n", sum);
}
#endif
