// case: Checks that its crash signals start at their defaults, then a child handles SIGABRT, resets it and raises it again.
// calls: is_default=5 doomed=1 on_abort=1 last_words=1
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#define FN __attribute__((noinline, used))

FN int is_default(int sig) {
    struct sigaction old;
    return sigaction(sig, 0, &old) == 0 && old.sa_handler == SIG_DFL;
}
FN void last_words(void) {
    if (write(1, "handler ran\n", 12) != 12) _exit(3);
}
FN void on_abort(int sig) {
    last_words();
    signal(sig, SIG_DFL);
    raise(sig);
}
FN void doomed(void) { abort(); }

int main(void) {
    const int sigs[] = {SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGTRAP};
    for (int i = 0; i < 5; i++) printf("signal %d default=%d\n", sigs[i], is_default(sigs[i]));
    fflush(stdout);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    pid_t child = fork();
    if (child == 0) {
        struct sigaction sa = {.sa_handler = on_abort, .sa_flags = SA_NODEFER};
        sigaction(SIGABRT, &sa, 0);
        doomed();
    }
    int status;
    waitpid(child, &status, 0);
    printf("child signal=%d\n", WIFSIGNALED(status) ? WTERMSIG(status) : 0);
    return 0;
}
