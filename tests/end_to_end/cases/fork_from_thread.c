// case: A second thread forks, with pthread_atfork handlers, and the child starts a thread of its own.
// flags: -pthread
// calls: split=1 before_fork=1 in_parent=1 in_child=1 grandthread=1
// paths: split;before_fork=1 split;in_parent=1 split;in_child=1 grandthread=1
#include "case.h"

FN void before_fork(void) { sink += 1; }
FN void in_parent(void) { sink += 2; }
FN void in_child(void) { sink += 4; }
FN void* grandthread(void* unused) {
    sink += 8;
    return NULL;
}
FN void* split(void* unused) {
    pid_t child = fork();
    if (child == 0) {
        pthread_join(start_thread(grandthread, NULL), NULL);
        _exit(sink);
    }
    printf("child=%d parent=%ld\n", status_of(child), sink);
    return NULL;
}

int main(void) {
    pthread_atfork(before_fork, in_parent, in_child);
    pthread_join(start_thread(split, NULL), NULL);
}
