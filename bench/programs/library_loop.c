// Usage: library_loop malloc|mutex|rwlock|write ROUNDS. Prints the nanoseconds that the rounds took.
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static void* volatile block;

static void* nothing(void* unused) { return unused; }

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const long rounds = atol(argv[2]);
    const int null = open("/dev/null", O_WRONLY);
    // Without a second thread, the C library takes its locks without atomic instructions.
    pthread_t thread;
    if (pthread_create(&thread, NULL, nothing, NULL) != 0 || pthread_join(thread, NULL) != 0) return 1;

    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (strcmp(argv[1], "malloc") == 0) {
        for (long left = rounds; left > 0; left--) free(block = malloc(32));
    } else if (strcmp(argv[1], "mutex") == 0) {
        for (long left = rounds; left > 0; left--) pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex);
    } else if (strcmp(argv[1], "rwlock") == 0) {
        for (long left = rounds; left > 0; left--)
            pthread_rwlock_rdlock(&rwlock), pthread_rwlock_unlock(&rwlock);
    } else {
        for (long left = rounds; left > 0; left--)
            if (write(null, &left, sizeof left) < 0) return 1;
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%ld\n", (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec);
    return 0;
}
