// case: Prints its signal mask, dispositions, descriptors, threads and children, none of which Luge may change.
// calls: show_signals=1 count_entries=2
#include "case.h"

#include <dirent.h>
#include <signal.h>

FN void show_signals(void) {
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;
        if (sigaction(signal, NULL, &action) != 0) continue;
        printf("%d: blocked=%d default=%d\n", signal, sigismember(&blocked, signal),
               action.sa_handler == SIG_DFL);
    }
}
FN int count_entries(const char* path) {
    DIR* folder = opendir(path);
    int entries = 0;
    while (readdir(folder)) entries++;
    closedir(folder);
    return entries;
}

int main(void) {
    show_signals();
    printf("descriptors=%d\n", count_entries("/proc/self/fd"));
    printf("threads=%d\n", count_entries("/proc/self/task"));
    printf("children=%d\n", waitpid(-1, NULL, WNOHANG | __WALL) != -1);
}
