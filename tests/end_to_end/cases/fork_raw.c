// case: Forks behind the C library's back, by the fork and clone system calls and by _Fork; both sides go on calling.
// calls: split=3 in_child=3000 in_parent=3000
// paths: main;split=3 main;in_child=3000 main;in_parent=3000
// also: no-rseq
#include "case.h"

#include <sys/syscall.h>

FN void in_child(void) { sink += 1; }
FN void in_parent(void) { sink += 2; }
FN pid_t split(int kind) {
    sink = kind == 0 ? syscall(SYS_fork) : kind == 1 ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : _Fork();
    return sink;
}

int main(void) {
    for (int kind = 0; kind < 3; kind++) {
        pid_t child = split(kind);
        for (int i = 0; i < 1000; i++) child ? in_parent() : in_child();
        if (!child) syscall(SYS_exit_group, kind + 1);
        printf("%d\n", status_of(child));
    }
}
