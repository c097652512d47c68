// Usage: flight STEP... Takes the steps in turn, each a word or WORD=NUMBER: see main.
// The file `steps` holds how many calls of `step` have run, whenever the program is killed.
#include "../cases/case.h"
#include "../cases/fiber.h"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/mman.h>

static volatile long* steps;
static sem_t settled;

FN void early(void) { sink += 1; }
FN void late(void) { sink += 2; }
FN void rare(void) { sink += 3; }
FN void noise(void) { sink += 4; }
FN void step(void) { *steps += 1; }
FN void churn(long count) {
    for (long i = 0; i < count; i++) step();
    sink += 1;
}
FN void handle_request(long milliseconds) {
    if (milliseconds > 0) usleep(milliseconds * 1000);
    sink += 1;
}
FN void idle(void) {
    sem_post(&settled);
    for (;;) pause();
}

FN void* quiet_thread(void* unused) {
    for (int i = 0; i < 100; i++) rare();
    idle();
    return NULL;
}
FN void* noisy_thread(void* unused) {
    sem_post(&settled);
    for (;;) noise();
}
FN void* short_thread(void* unused) {
    sink += 5;
    return NULL;
}

static ucontext_t fiber, home;
FN void moves(void) {
    swapcontext(&fiber, &home);
    sink += 6;
}
FN void fiber_main(void) {
    moves();
    sink += 7;
}
// It starts the fiber, which the main thread is to finish.
FN void* fibers_first_thread(void* unused) {
    static char stack[128 << 10];
    make_fiber(&fiber, fiber_main, stack, sizeof stack, &home);
    swapcontext(&home, &fiber);
    idle();
    return NULL;
}

static void start_and_settle(void* (*thread)(void*)) {
    start_thread(thread, NULL);
    sem_wait(&settled);
}

static void run_short_process(void) {
    pid_t child = fork();
    if (child == 0) _exit(short_thread(NULL) != NULL);
    status_of(child);
}

FN void wait_for_line(void) {
    printf("%d\n", getpid());
    fflush(stdout);
    getchar();
    sink += 1;
}

int main(int argc, char** argv) {
    int file = open("steps", O_RDWR | O_CREAT | O_TRUNC, 0666);
    REQUIRE(ftruncate(file, sizeof *steps) == 0);
    steps = mmap(NULL, sizeof *steps, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    sem_init(&settled, 0, 0);
    for (char** argument = argv + 1; *argument; argument++) {
        char word[16];
        long n = 0;
        sscanf(*argument, "%15[a-z]=%ld", word, &n);
        if (!strcmp(word, "early")) early();
        if (!strcmp(word, "late")) late();
        if (!strcmp(word, "steps")) churn(n);
        if (!strcmp(word, "sleep")) usleep(n * 1000);
        if (!strcmp(word, "request")) handle_request(n);
        if (!strcmp(word, "requests"))
            while (n-- > 0) handle_request(0);
        if (!strcmp(word, "quiet")) start_and_settle(quiet_thread);
        if (!strcmp(word, "noisy")) start_and_settle(noisy_thread);
        if (!strcmp(word, "fiber")) {
            start_and_settle(fibers_first_thread);
            swapcontext(&home, &fiber);
        }
        if (!strcmp(word, "threads"))
            while (n-- > 0) pthread_join(start_thread(short_thread, NULL), NULL);
        if (!strcmp(word, "forks"))
            while (n-- > 0) run_short_process();
        if (!strcmp(word, "wait")) wait_for_line();
        if (!strcmp(word, "kill")) kill(0, SIGKILL);
    }
}
