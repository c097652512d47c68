// Is busy in its main thread while a timer's signals come, and counts those that end another thread's sleep.
#include "stress.h"

#include <poll.h>
#include <sys/time.h>

static _Atomic long woken;
static _Atomic int is_sleeping;

static void* sleep_on(void* unused) {
    for (is_sleeping = 1;; woken++) poll(NULL, 0, -1);
    return unused;
}

// Only one signal is under way at a time, since a second would go to the other thread in any case.
static void on_alarm(int signal) { setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 200}}, NULL); }

int main(void) {
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, sleep_on, NULL) == 0);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_NODEFER}, NULL);
    while (!is_sleeping) usleep(1000);
    spin(0.1);
    on_alarm(SIGALRM);
    spin(0.2);
    printf("woken %ld\n", woken);
}
