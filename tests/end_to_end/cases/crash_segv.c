// case: Dies of SIGSEGV (shell status 139) four calls deep while a second thread is blocked inside a function.
// flags: -pthread
// calls: prepare=3000 waiting=1 approach=3 fall=1
// exit: 139
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>
#define FN __attribute__((noinline, used))
static sem_t arrived;
static volatile int sink, *volatile nowhere, never;

FN void prepare(int i) { sink = i; }
FN void waiting(void) {
    sem_post(&arrived);
    while (!never) pause();
}
FN void fall(void) { *nowhere = 1; }
FN void approach(int left) {
    if (left > 1)
        approach(left - 1);
    else
        fall();
    sink = left;
}
static void* helper(void* arg) {
    for (int i = 0; i < 1000; i++) prepare(i);
    waiting();
    return arg;
}

int main(void) {
    pthread_t t;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sem_init(&arrived, 0, 0);
    if (pthread_create(&t, 0, helper, 0)) return 1;
    while (sem_wait(&arrived)) {
    }
    for (int i = 0; i < 2000; i++) prepare(i);
    puts("about to fault");
    fflush(stdout);
    approach(3);
    return 0;
}
