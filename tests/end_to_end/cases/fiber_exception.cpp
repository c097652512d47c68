// case: A fiber pauses inside a try block, and throws and catches after it is resumed.
// calls: fiber_main=1 pause_and_throw=5 caught=5 resume=6
// paths: fiber_main;pause_and_throw=5 fiber_main;caught=5 main;resume=6
#include "case.h"
#include "fiber.h"

static ucontext_t fiber, home;
static char stack[256 << 10];

FN void caught() { sink += 1; }
FN void pause_and_throw() {
    swapcontext(&fiber, &home);
    throw 1;
}
FN void fiber_main() {
    for (int i = 0; i < 5; i++) {
        try {
            pause_and_throw();
        } catch (int) {
            caught();
        }
    }
}
FN void resume() {
    swapcontext(&home, &fiber);
    sink += 100;
}

int main() {
    make_fiber(&fiber, fiber_main, stack, sizeof stack, &home);
    for (int i = 0; i < 6; i++) resume();
    printf("%ld\n", sink);
}
