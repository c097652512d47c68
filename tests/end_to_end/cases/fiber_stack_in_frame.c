// case: A fiber's stack is an array in main's frame, and a second fiber reuses it after the first has finished.
// calls: fiber_main=2 pause_fiber=8 woke=8 resume=10 resumed=10
// paths: fiber_main=2 fiber_main;pause_fiber;woke=8 main;resume;resumed=10
#include "case.h"
#include "fiber.h"

static ucontext_t fiber, home;

FN void woke(void) { sink += 1; }
FN void resumed(void) { sink += 100; }
FN void pause_fiber(void) {
    swapcontext(&fiber, &home);
    woke();
}
FN void fiber_main(void) {
    for (int i = 0; i < 4; i++) pause_fiber();
}
FN void resume(void) {
    swapcontext(&home, &fiber);
    resumed();
}

int main(void) {
    char stack[64 << 10];
    for (int life = 0; life < 2; life++) {
        make_fiber(&fiber, fiber_main, stack, sizeof stack, &home);
        for (int i = 0; i < 5; i++) resume();
    }
    printf("%ld\n", sink);
}
