// Usage: hot THREADS [fork]. Each thread calls `tiny` ten million times and `slow` a hundred times.
// With `fork`, the program then forks, and parent and child both do it again.
#include "../cases/case.h"

static __thread volatile long total;

FN void tiny(void) { total += 1; }
FN void slow(void) {
    for (int i = 0; i < 100000; i++) tiny();
}
FN void* work(void* unused) {
    for (int i = 0; i < 100; i++) slow();
    return NULL;
}
FN void work_in_threads(int count) {
    pthread_t threads[count];
    for (int i = 1; i < count; i++) threads[i] = start_thread(work, NULL);
    work(NULL);
    for (int i = 1; i < count; i++) pthread_join(threads[i], NULL);
}

int main(int argc, char** argv) {
    work_in_threads(atoi(argv[1]));
    if (argc < 3) return 0;
    pid_t child = fork();
    work_in_threads(atoi(argv[1]));
    return child ? status_of(child) : 0;
}
