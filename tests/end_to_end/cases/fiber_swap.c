// case: Three swapcontext fibers take turns, each pausing at a different call depth, and one is never finished.
// calls: fiber_main=3 burrow=30 pause_fiber=15 resume=17
// paths: main;resume=17 fiber_main;burrow;pause_fiber=5 fiber_main;burrow;burrow;burrow;pause_fiber=5
#include <stdio.h>
#include <ucontext.h>
#define FN __attribute__((noinline, used))
static ucontext_t scheduler, fibers[3];
static char stacks[3][128 << 10];
static volatile int sink;

FN void pause_fiber(int id) {
    swapcontext(&fibers[id], &scheduler);
    sink = id;
}
FN int burrow(int id, int depth) {
    int below = 0;
    if (depth)
        below = burrow(id, depth - 1);
    else
        pause_fiber(id);
    sink = below;
    return below * 10 + id + 1;
}
FN void fiber_main(int id) {
    for (int turn = 0; turn < 5; turn++) printf("fiber %d turn %d: %d\n", id, turn, burrow(id, id));
}
FN void resume(int id) {
    swapcontext(&scheduler, &fibers[id]);
    sink = -id;
}

int main(void) {
    for (volatile int id = 0; id < 3; id++) {
        getcontext(&fibers[id]);
        fibers[id].uc_stack = (stack_t){.ss_sp = stacks[id], .ss_size = sizeof stacks[id]};
        fibers[id].uc_link = &scheduler;
        makecontext(&fibers[id], (void (*)(void))fiber_main, 1, id);
    }
    for (int i = 0; i < 17; i++) resume(i % 3);
    puts("done");
    return 0;
}
