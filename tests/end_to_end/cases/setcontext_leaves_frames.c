// case: Uses getcontext and setcontext as setjmp and longjmp, on one stack.
// calls: outer=10 leave=10 landed=10
// paths: main;outer;leave=10 main;landed=10
#include "case.h"

#include <ucontext.h>

static ucontext_t back;
static volatile int has_left;

FN void leave(void) {
    has_left = 1;
    setcontext(&back);
    sink = -1;
}
FN void outer(void) {
    leave();
    sink = -2;
}
FN void landed(void) { sink += 1; }

int main(void) {
    for (volatile int i = 0; i < 10; i++) {
        has_left = 0;
        getcontext(&back);
        if (has_left)
            landed();
        else
            outer();
    }
    printf("%ld\n", sink);
}
