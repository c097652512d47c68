// case: main leaves by pthread_exit; another thread works on, starts a third, and the last one runs the atexit handler.
// flags: -pthread
// calls: survivor=1 latecomer=1 work=2000 at_exit=1
// paths: survivor;work=1000 latecomer;work=1000
#include "case.h"

static pthread_t main_thread;

FN void work(void) { sink += 1; }
FN void at_exit(void) { printf("%ld\n", sink); }
FN void* latecomer(void* unused) {
    for (int i = 0; i < 1000; i++) work();
    return NULL;
}
FN void* survivor(void* unused) {
    pthread_join(main_thread, NULL);
    for (int i = 0; i < 1000; i++) work();
    pthread_join(start_thread(latecomer, NULL), NULL);
    return NULL;
}

int main(void) {
    main_thread = pthread_self();
    atexit(at_exit);
    start_thread(survivor, NULL);
    pthread_exit(NULL);
}
