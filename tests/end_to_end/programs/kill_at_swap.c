// Preloaded into `luge record`: kills its process group at the third time that a copy takes the trace's name,
// just before that or, if KILL_AFTER is set, just after.
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
    static int swaps;
    int is_due = ++swaps == 3;
    if (is_due && !getenv("KILL_AFTER")) kill(0, SIGKILL);
    int result = syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
    if (is_due) kill(0, SIGKILL);
    return result;
}
