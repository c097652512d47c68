// case: clone starts a child on a new stack, once with its own memory and once sharing it as vfork does.
// calls: launch=2 child_main=2 in_child=200 afterwards=2
// paths: *child_main;in_child=200 main;afterwards=2
#include "case.h"

#include <sched.h>

static char stack[64 << 10] __attribute__((aligned(16)));

FN void in_child(void) { sink += 1; }
FN int child_main(void* unused) {
    for (int i = 0; i < 100; i++) in_child();
    return 7;
}
FN int launch(int flags) { return status_of(clone(child_main, stack + sizeof stack, flags | SIGCHLD, NULL)); }
FN void afterwards(int status) { printf("status=%d seen=%ld\n", status, sink); }

int main(void) {
    afterwards(launch(0));
    afterwards(launch(CLONE_VM | CLONE_VFORK));
}
