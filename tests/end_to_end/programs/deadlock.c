// Two threads take two locks in opposite order, and hang. Prints "stuck" when it is too late.
#include "../cases/case.h"

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, journal = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;

FN void lock_accounts(void) { sink = pthread_mutex_lock(&accounts); }
FN void lock_journal(void) { sink = pthread_mutex_lock(&journal); }

FN void* audit(void* unused) {
    lock_journal();
    pthread_barrier_wait(&both_hold_one);
    lock_accounts();
    return NULL;
}
FN void transfer(void) {
    lock_accounts();
    pthread_barrier_wait(&both_hold_one);
    puts("stuck");
    fflush(stdout);
    lock_journal();
    sink = 0;
}

int main(void) {
    pthread_barrier_init(&both_hold_one, NULL, 2);
    start_thread(audit, NULL);
    transfer();
    return 0;
}
