// Usage: endings HOW [program|thread|child]. Makes 1,000,003 calls of `step` and ends as told: in the main
// thread, in another, or in a forked child. Meanwhile a thread waits in `park`.
#include "../cases/case.h"

#include <semaphore.h>

#include <cassert>
#include <csignal>
#include <string_view>

static sem_t parked;

FN void park() {
    sem_post(&parked);
    while (sink >= 0) pause();
}
FN void* bystander(void*) {
    pthread_setname_np(pthread_self(), "bystander");
    park();
    return nullptr;
}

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
    if (how == "kill_group") kill(0, SIGKILL);
    if (how == "exec") execlp("false", "false", nullptr);
    if (how == "wait" && write(STDOUT_FILENO, "ready\n", 6) > 0) pause();
    assert(how != "assert");
    sink = 0;
}
FN void* work(void* how) {
    pthread_setname_np(pthread_self(), "worker");
    for (int i = 0; i < 1000003; i++) step();
    finish(static_cast<char*>(how));
    return nullptr;
}

int main(int argc, char** argv) {
    const std::string_view who = argc > 2 ? argv[2] : "program";
    if (who == "child") {
        if (pid_t child = fork()) return printf("%d\n", status_of(child)) < 0;
    }
    atexit(exit_handler);
    at_quick_exit(exit_handler);
    sem_init(&parked, 0, 0);
    start_thread(bystander, nullptr);
    sem_wait(&parked);
    if (who == "thread")
        pthread_join(start_thread(work, argv[1]), nullptr);
    else
        work(argv[1]);
    return 3;
}
