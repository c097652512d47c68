// case: A program built with -finstrument-functions has hooks of its own, which see each call once, as Luge does.
// builds: instrumented clang-instrumented
// calls: outer=10 inner=10
// paths: main;outer;inner=10
#include "case.h"

#define HOOK __attribute__((no_instrument_function))
static long entries, exits;

FN void inner(void) { sink += 1; }
FN void outer(void) {
    inner();
    sink += 2;
}
HOOK void __cyg_profile_func_enter(void* function, void* site) { entries += function == inner; }
HOOK void __cyg_profile_func_exit(void* function, void* site) { exits += function == inner; }

int main(void) {
    for (int i = 0; i < 10; i++) outer();
    printf("entries=%ld exits=%ld\n", entries, exits);
}
