// Usage: crowd SORT COUNT. Has COUNT threads or processes make 100 calls each, and prints the nanoseconds
// that this took. The sorts are `threads` and `processes`, which run one after the other, `live`, which is
// threads that all live at once, and `programs`, which is processes that start this program anew.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static pthread_barrier_t all_have_worked;
static __thread volatile int sink;

__attribute__((noipa)) void step(int number) { sink = number; }

static void* work(void* barrier) {
    for (int number = 0; number < 100; number++) step(number);
    if (barrier != NULL) pthread_barrier_wait(barrier);
    return NULL;
}

static void run_threads(int count, int at_once) {
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 128 << 10);
    pthread_barrier_init(&all_have_worked, NULL, at_once);
    pthread_t threads[at_once];
    for (int done = 0; done < count; done += at_once) {
        for (int i = 0; i < at_once; i++)
            if (pthread_create(&threads[i], &small_stack, work, at_once > 1 ? &all_have_worked : NULL) != 0)
                exit(1);
        for (int i = 0; i < at_once; i++) pthread_join(threads[i], NULL);
    }
}

static void run_processes(int count, const char* program) {
    for (int done = 0; done < count; done++) {
        const pid_t child = fork();
        if (child == 0) {
            if (program != NULL) _exit(execl(program, program, NULL));
            work(NULL);
            _exit(0);
        }
        int status = 1;
        if (child < 0 || waitpid(child, &status, 0) != child || status != 0) exit(1);
    }
}

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(int argc, char** argv) {
    if (argc < 3) return work(NULL) != NULL;
    const int count = atoi(argv[2]);
    const long start = now();
    if (strcmp(argv[1], "threads") == 0) run_threads(count, 1);
    if (strcmp(argv[1], "live") == 0) run_threads(count, count);
    if (strcmp(argv[1], "processes") == 0) run_processes(count, NULL);
    if (strcmp(argv[1], "programs") == 0) run_processes(count, argv[0]);
    printf("%ld\n", now() - start);
    return 0;
}
