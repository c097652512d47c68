// case: One fiber is resumed by six threads in turn, each time two calls deep.
// flags: -pthread
// calls: carrier=6 fiber_main=1 stage=5 pause_fiber=5 woke=5 carried=6
// paths: fiber_main;stage;pause_fiber=5 fiber_main;stage;woke=5 carrier;carried=6
#include "case.h"
#include "fiber.h"

static ucontext_t fiber, home;
static char stack[128 << 10];

FN void woke(void) { sink += 1; }
FN void carried(void) { sink += 100; }
FN void pause_fiber(void) {
    swapcontext(&fiber, &home);
    sink += 10000;
}
FN void stage(void) {
    pause_fiber();
    woke();
}
FN void fiber_main(void) {
    for (int i = 0; i < 5; i++) stage();
}
FN void* carrier(void* unused) {
    swapcontext(&home, &fiber);
    carried();
    return NULL;
}

int main(void) {
    make_fiber(&fiber, fiber_main, stack, sizeof stack, &home);
    for (int i = 0; i < 6; i++) pthread_join(start_thread(carrier, NULL), NULL);
    printf("%ld\n", sink);
}
