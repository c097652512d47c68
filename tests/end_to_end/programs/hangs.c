// Usage: hangs SHAPE. Prints its id once its threads are about to wait for good.
#include "../cases/case.h"

pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t journal = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t catalog = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t ready;
static const char* shape;

FN void* transfer(void* unused) {
    pthread_setname_np(pthread_self(), "transfer");
    pthread_mutex_lock(&accounts);
    pthread_barrier_wait(&ready);
    if (!strcmp(shape, "rwlock"))
        pthread_rwlock_rdlock(&catalog);
    else
        pthread_mutex_lock(&journal);
    sink += 1;
    return NULL;
}

FN void* audit(void* unused) {
    pthread_setname_np(pthread_self(), "audit");
    pthread_mutex_lock(&journal);
    pthread_rwlock_wrlock(&catalog);
    pthread_barrier_wait(&ready);
    if (!strcmp(shape, "sleeper"))
        pause();
    else
        pthread_mutex_lock(&accounts);
    sink += 1;
    return NULL;
}

int main(int argc, char** argv) {
    shape = argv[1];
    pthread_barrier_init(&ready, NULL, 3);
    const pthread_t first = start_thread(transfer, NULL);
    start_thread(audit, NULL);
    pthread_barrier_wait(&ready);
    printf("%d\n", getpid());
    fflush(stdout);
    pthread_join(first, NULL);
}
