// case: Two fibers are started by makecontext and from then on switched by _setjmp and _longjmp.
// flags: -U_FORTIFY_SOURCE
// calls: fiber_main=2 pause_fiber=22 woke=20 resume=20 resumed=20
// paths: fiber_main=2 fiber_main;pause_fiber=22 fiber_main;pause_fiber;woke=20 main;resume;resumed=20
#include "case.h"
#include "fiber.h"

#include <setjmp.h>

static jmp_buf home, fibers[2];
static char stacks[2][64 << 10];
static int current;

FN void woke(void) { sink += 1; }
FN void resumed(void) { sink += 100; }
FN void pause_fiber(void) {
    if (!_setjmp(fibers[current])) _longjmp(home, 1);
    woke();
}
FN void fiber_main(void) {
    for (;;) pause_fiber();
}
FN void resume(int id) {
    current = id;
    if (!_setjmp(home)) _longjmp(fibers[id], 1);
    resumed();
}
FN void start(int id) {
    ucontext_t fiber, unused;
    make_fiber(&fiber, fiber_main, stacks[id], sizeof stacks[id], NULL);
    current = id;
    if (!_setjmp(home)) swapcontext(&unused, &fiber);
}

int main(void) {
    start(0);
    start(1);
    for (int i = 0; i < 20; i++) resume(i & 1);
    printf("%ld\n", sink);
}
