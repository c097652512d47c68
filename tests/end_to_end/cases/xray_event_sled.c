// case: A function with an XRay event sled, which jumps over a call, is traced like any other.
// builds: xray xray-stripped
// calls: announce=10 afterwards=10
// paths: main;announce;afterwards=10
#include "case.h"

FN void afterwards(void) { sink += 1; }
FN __attribute__((xray_always_instrument)) void announce(void) {
    __xray_customevent("hello", 5);
    afterwards();
    sink += 100;
}

int main(void) {
    for (int i = 0; i < 10; i++) announce();
    printf("%ld\n", sink);
}
