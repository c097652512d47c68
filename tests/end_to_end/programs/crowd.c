// Usage: crowd THREADS CALLS [FILE]. That many threads, all alive at once, make that many calls each. With a
// file, it first fills that file's disk. It ends by calling exit(6) in `leave`.
#include "../cases/case.h"

#include <fcntl.h>

static pthread_barrier_t all_started;
static long calls;

FN long step(long value) { return value + 1; }
FN void leave(void) { exit(6); }

FN void* run(void* unused) {
    pthread_barrier_wait(&all_started);
    long value = 0;
    while (value < calls) value = step(value);
    return (void*)value;
}

int main(int argc, char** argv) {
    static char filling[4096];
    if (argc > 3) {
        int file = open(argv[3], O_WRONLY | O_CREAT, 0600);
        while (write(file, filling, sizeof filling) > 0) {
        }
    }
    const int count = atoi(argv[1]);
    calls = atol(argv[2]);
    pthread_t* threads = calloc(count, sizeof *threads);
    pthread_barrier_init(&all_started, NULL, count);
    for (int i = 0; i < count; i++) threads[i] = start_thread(run, NULL);
    long total = 0;
    for (int i = 0; i < count; i++) {
        void* value;
        pthread_join(threads[i], &value);
        total += (long)value;
    }
    printf("total=%ld\n", total);
    leave();
}
