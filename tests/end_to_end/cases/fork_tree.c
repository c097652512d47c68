// case: Forks three calls deep while another thread is busy; each child returns through those calls, forks again and leaves by _exit.
// flags: -pthread
// calls: split=18 work=700 busy=20000
// paths: main;work=700
// also: no-rseq
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#define FN __attribute__((noinline, used))
static volatile int sink, other_sink;

FN void work(int i) { sink = i; }
FN void busy(int i) { other_sink = i; }
FN pid_t split(int depth) {
    pid_t p = depth ? split(depth - 1) : fork();
    sink = depth;
    return p;
}
static inline __attribute__((always_inline)) void hundred(void) {
    for (int i = 0; i < 100; i++) work(i);
}
static int reap(pid_t p) {
    int s = -1;
    waitpid(p, &s, 0);
    return WIFEXITED(s) ? WEXITSTATUS(s) : 99;
}
static void* background(void* arg) {
    for (int i = 0; i < 20000; i++) busy(i);
    return arg;
}

int main(void) {
    pthread_t t;
    if (pthread_create(&t, 0, background, 0)) return 1;
    hundred();
    int codes[3];
    for (int i = 0; i < 3; i++) {
        pid_t child = split(2);
        if (child == 0) {
            pid_t grandchild = split(2);
            hundred();
            _exit(grandchild ? reap(grandchild) + 10 : i);
        }
        codes[i] = reap(child);
    }
    pthread_join(t, 0);
    printf("children: %d %d %d\n", codes[0], codes[1], codes[2]);
    return 0;
}
