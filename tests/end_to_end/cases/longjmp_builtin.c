// case: Leaves two frames by __builtin_longjmp, which calls no library.
// calls: attempt=20 outer=20 leave=20 landed=20 afterwards=20
// may-skip: attempt
// paths: main;*outer;leave=20 main;*landed=20 *outer*landed=0 main;afterwards=20
#include "case.h"

static void* back[5];

FN void leave(void) {
    sink += 1;
    __builtin_longjmp(back, 1);
}
FN void outer(void) {
    leave();
    sink = -1;
}
FN void landed(void) { sink += 10; }
FN void afterwards(void) { sink += 100; }
FN void attempt(void) {
    if (__builtin_setjmp(back))
        landed();
    else
        outer();
    sink += 1000;
}

int main(void) {
    for (int i = 0; i < 20; i++) {
        attempt();
        afterwards();
    }
    printf("%ld\n", sink);
}
