// Usage: endings HOW [child]. Makes 1,000,003 calls of `step` and ends as told, itself or in a forked child.
#include "../cases/case.h"

#include <cassert>
#include <csignal>
#include <string_view>

FN void step() { sink += 1; }
FN void exit_handler() { sink += 2; }
FN void overflow() {
    volatile char ballast[4096];
    ballast[0] = 1;
    if (sink) overflow();
    ballast[1] = 2;
}
FN void finish(std::string_view how) {
    if (how == "exit") exit(3);
    if (how == "_exit") _exit(3);
    if (how == "_Exit") _Exit(3);
    if (how == "quick_exit") quick_exit(3);
    if (how == "abort") abort();
    if (how == "exception") throw 1;
    if (how == "fault") *reinterpret_cast<volatile int*>(sink & 0) = 1;
    if (how == "overflow") overflow();
    if (how == "terminate") raise(SIGTERM);
    if (how == "kill") raise(SIGKILL);
    if (how == "exec") execlp("false", "false", nullptr);
    assert(how != "assert");
}

int main(int argc, char** argv) {
    if (argc > 2) {
        if (pid_t child = fork()) return printf("%d\n", status_of(child)) < 0;
    }
    atexit(exit_handler);
    at_quick_exit(exit_handler);
    for (int i = 0; i < 1000003; i++) step();
    finish(argv[1]);
    return 3;
}
