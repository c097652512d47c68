// case: Threads are cancelled wherever they happen to be in a loop of short calls, and their cleanup handlers run.
// flags: -pthread
// calls: worker=100 spin=100 cleaned=100
// paths: worker;spin=100 worker;cleaned=100
// also: exceptions no-rseq
#include "case.h"

static volatile int spinning, cleanups;

FN long mix(long h) {
    sink = h;
    return h * 31 + 7;
}
FN void spin(void) {
    for (;;) spinning = (mix(sink & 255), 1);
}
FN void cleaned(void* unused) { cleanups++; }
// Through a pointer, or the compiler would see that the call cannot throw and drop the cleanup.
static void (*volatile work)(void) = spin;

FN void* worker(void* unused) {
    pthread_cleanup_push(cleaned, NULL);
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    work();
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void) {
    int cancelled = 0;
    for (int i = 0; i < 100; i++) {
        spinning = 0;
        pthread_t thread = start_thread(worker, NULL);
        while (!spinning) usleep(50);
        pthread_cancel(thread);
        void* result;
        pthread_join(thread, &result);
        cancelled += result == PTHREAD_CANCELED;
    }
    printf("cancelled=%d cleanups=%d\n", cancelled, cleanups);
}
