// case: Starts children by `clone3`, through `syscall` and by an instruction of its own, as fork and as vfork.
// calls: split=2 in_child=2000 in_parent=2000 in_new_program=1 after_vfork=1
// paths: main;split;in_child=2000 main;split;in_parent=2000 main;in_new_program=1 main;after_vfork=1
// also: no-rseq
#include "case.h"
#include "own_calls.h"

#include <linux/sched.h>

FN void in_child(void) { sink += 1; }
FN void in_parent(void) { sink += 2; }
FN int in_new_program(void) { return getenv("LD_PRELOAD") != NULL ? 1 : 5; }
FN void after_vfork(int status) { printf("%d\n", status), sink++; }

FN void split(int is_own) {
    struct clone_args how = {.exit_signal = SIGCHLD};
    long child = is_own ? OWN_CALL(SYS_clone3, &how, sizeof how) : syscall(SYS_clone3, &how, sizeof how);
    if (child < 0) child = fork();  // Docker's filter refuses clone3
    for (int i = 0; i < 1000; i++) child ? in_parent() : in_child();
    if (child == 0) _exit(is_own + 1);
    printf("%d\n", status_of(child));
    sink++;
}

int main(int count, char** given) {
    if (count > 1) return sink = in_new_program();
    for (int is_own = 0; is_own < 2; is_own++) split(is_own);
    struct clone_args how = {.flags = CLONE_VM | CLONE_VFORK, .exit_signal = SIGCHLD};
    long child = OWN_CALL(SYS_clone3, &how, sizeof how);
    if (child < 0) child = vfork();
    if (child == 0) _exit(execl(given[0], given[0], "again", NULL));
    after_vfork(status_of(child));
}
