// Has busy children end in every way, and counts wrong wait statuses. With a word, it is such a child.
#include "stress.h"

enum { kStatus = 42, kRounds = 25 };
static char* program;

static void run_as(char* role) { execv(program, (char*[]){program, role, NULL}); }

static void* spin_on(void* unused) {
    for (;;) spin(1);
    return unused;
}

static void* exec_soon(void* unused) {
    spin(0.002);
    run_as("end");
    return unused;
}

static void* exit_soon(void* unused) {
    spin(0.002);
    exit(kStatus);
    return unused;
}

static void start(void* (*work)(void*)) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
}

static void play(const char* role) {
    if (strcmp(role, "end") == 0) _exit(kStatus);
    spin(0.003);
    if (strcmp(role, "exit") == 0) start(spin_on), exit_soon(NULL);
    if (strcmp(role, "kill") == 0) start(spin_on), spin(0.001), kill(getpid(), SIGKILL);
    if (strcmp(role, "exec") == 0) start(spin_on), start(spin_on), exec_soon(NULL);
    if (strcmp(role, "thread-exec") == 0) start(spin_on), start(exec_soon), spin_on(NULL);
    if (strcmp(role, "first-thread-ends") == 0) start(exit_soon), pthread_exit(NULL);
}

static void repeat(char* role, int expected) {
    long wrong = 0;
    for (int round = 0, status = 0; round < kRounds; round++) {
        const pid_t child = fork();
        if (child == 0) run_as(role);
        wrong += waitpid(child, &status, WUNTRACED) != child || status != expected;
    }
    printf("%s %ld\n", role, wrong);
}

int main(int argc, char** argv) {
    program = argv[0];
    if (argc > 1) play(argv[1]);
    repeat("exit", W_EXITCODE(kStatus, 0));
    repeat("kill", SIGKILL);
    repeat("exec", W_EXITCODE(kStatus, 0));
    repeat("thread-exec", W_EXITCODE(kStatus, 0));
    repeat("first-thread-ends", W_EXITCODE(kStatus, 0));
}
