// case: A thread with a pending cancellation makes a million calls; only its own cancellation point may end it.
// flags: -pthread
// calls: worker=1 step=1000000 reached_the_end=1
// paths: worker;reached_the_end=1
#include "case.h"

FN void step(void) { sink += 1; }
FN void reached_the_end(void) { sink = -sink; }
FN void* worker(void* unused) {
    pthread_cancel(pthread_self());
    for (int i = 0; i < 1000000; i++) step();
    reached_the_end();
    pthread_testcancel();
    return NULL;
}

int main(void) {
    void* result;
    pthread_join(start_thread(worker, NULL), &result);
    printf("cancelled=%d steps=%ld\n", result == PTHREAD_CANCELED, -sink);
}
