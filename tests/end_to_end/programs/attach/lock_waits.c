/* Threads that wait for locks of each kind until a line comes. */
#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))

static pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER, robust;
static pthread_rwlock_t read_lock = PTHREAD_RWLOCK_INITIALIZER, write_lock = PTHREAD_RWLOCK_INITIALIZER;
static sem_t tokens;
static volatile int word, tid;
static pthread_t threads[8];

TRACED static void afterwards(void) {}

#define WAITER(name, wait)                   \
    TRACED static void* name(void* unused) { \
        tid = gettid();                      \
        wait;                                \
        afterwards();                        \
        return unused;                       \
    }

WAITER(mutex, pthread_mutex_lock(&plain))
WAITER(robust_mutex, pthread_mutex_lock(&robust))
WAITER(reader, pthread_rwlock_rdlock(&read_lock))
WAITER(writer, pthread_rwlock_wrlock(&write_lock))
WAITER(semaphore, sem_wait(&tokens))
WAITER(timed_semaphore, sem_timedwait(&tokens, &(struct timespec){time(NULL) + 3600}))
WAITER(futex, while (word == 0) syscall(SYS_futex, &word, FUTEX_WAIT, 0, &(struct timespec){3600}))
WAITER(joiner, pthread_join(threads[0], NULL))

static int waits(void) {
    char path[64];
    int call = -1;
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", tid);
    FILE* file = fopen(path, "r");
    if (file == NULL) return 0;
    const int found = fscanf(file, "%d", &call);
    fclose(file);
    return found == 1 && call == SYS_futex;
}

int main(void) {
    void* (*const waiters[])(void*) = {mutex,     robust_mutex,    reader, writer,
                                       semaphore, timed_semaphore, futex,  joiner};
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &attributes);
    sem_init(&tokens, 0, 0);
    pthread_mutex_lock(&plain), pthread_mutex_lock(&robust);
    pthread_rwlock_wrlock(&read_lock), pthread_rwlock_rdlock(&write_lock);
    for (int i = 0; i < 8; i++) {
        tid = 0;
        pthread_create(&threads[i], NULL, waiters[i], NULL);
        while (!waits()) usleep(1000);
    }
    puts("ready");
    fflush(stdout);
    getchar();
    pthread_mutex_unlock(&plain), pthread_mutex_unlock(&robust);
    pthread_rwlock_unlock(&read_lock), pthread_rwlock_unlock(&write_lock);
    sem_post(&tokens), sem_post(&tokens);
    word = 1;
    syscall(SYS_futex, &word, FUTEX_WAKE, 1);
    for (int i = 1; i < 8; i++) pthread_join(threads[i], NULL);
    puts("done");
}
