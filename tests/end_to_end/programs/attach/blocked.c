/* Threads that wait in different ways until a line comes, and then say how their calls ended. */
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))

static int ends[2];
static sem_t go;
static volatile int done;

static long milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

TRACED static long await_poll(void) { return poll(&(struct pollfd){ends[0], POLLIN}, 1, 3600000) + 10; }
TRACED static long await_semaphore(void) { return sem_wait(&go) + 11; }

TRACED static long await_epoll(void) {
    struct epoll_event event = {EPOLLIN};
    const int set = epoll_create1(0);
    epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &event);
    return epoll_wait(set, &event, 1, -1) + 10;
}

TRACED static long await_sleeps(void) {
    while (!done) {
        const long start = milliseconds();
        errno = 77;
        if (nanosleep(&(struct timespec){0, 50000000}, NULL) != 0 || errno != 77 ||
            milliseconds() - start < 50)
            return 0;
    }
    return 11;
}

TRACED static void* waiter(void* how) { return (void*)(((long (*)(void))how)() - 10); }
TRACED static int await_line(void) { return getchar() == '\n'; }
TRACED static int afterwards(void) { return 1; }

int main(void) {
    long (*const ways[])(void) = {await_poll, await_semaphore, await_epoll, await_sleeps};
    pthread_t threads[4];
    if (pipe(ends) != 0 || sem_init(&go, 0, 0) != 0) return 1;
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, waiter, ways[i]);
    puts("ready");
    fflush(stdout);
    printf("%d", await_line());
    done = afterwards();
    if (write(ends[1], "", 1) != 1 || sem_post(&go) != 0) return 1;
    for (int i = 0; i < 4; i++) {
        void* result;
        pthread_join(threads[i], &result);
        printf(" %ld", (long)result);
    }
    puts("");
    return 3;
}
