// case: Prints the functions of a backtrace taken in a signal handler, below a function that starts with a call.
// flags: -rdynamic
// calls: starts_with_call=1 interrupted=1 on_signal=1
// paths: main;starts_with_call;interrupted;on_signal=1
#include "case.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>

FN void on_signal(int signal) {
    void* frames[32];
    int depth = backtrace(frames, 32);
    for (int i = 0; i < depth; i++) {
        Dl_info info;
        REQUIRE(dladdr(frames[i], &info));
        printf("%s+%#lx\n", info.dli_sname ? info.dli_sname : "?", (char*)frames[i] - (char*)info.dli_fbase);
    }
}
FN void interrupted(void) {
    raise(SIGUSR1);
    sink = 1;
}
FN void starts_with_call(void) {
    interrupted();
    sink = 2;
}

int main(void) {
    signal(SIGUSR1, on_signal);
    starts_with_call();
    return 0;
}
