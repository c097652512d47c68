// case: A fiber's stack was a local array. After its function has returned, a longjmp lands in that memory.
// calls: use_fiber=1 fiber_main=1 descend=40 catcher=5 thrower=5 recovered=5
// paths: fiber_main=1 main;descend*;catcher;thrower=5 main;descend*;catcher;recovered=5
#include "case.h"
#include "fiber.h"

#include <setjmp.h>

static ucontext_t fiber, home;
static jmp_buf way_out;

FN void fiber_main(void) { swapcontext(&fiber, &home); }
FN void use_fiber(void) {
    char stack[64 << 10];
    make_fiber(&fiber, fiber_main, stack, sizeof stack, &home);
    swapcontext(&home, &fiber);
    sink++;
}

FN void thrower(void) { longjmp(way_out, 1); }
FN void recovered(void) { sink += 10; }
FN void catcher(void) {
    if (setjmp(way_out) == 0) thrower();
    recovered();
    sink++;
}
FN void descend(int levels) {
    volatile char room[512] = {0};
    if (levels > 1)
        descend(levels - 1);
    else
        catcher();
    sink += room[0];
}

int main(void) {
    use_fiber();
    for (int i = 0; i < 5; i++) descend(8);
    printf("%ld\n", sink);
}
