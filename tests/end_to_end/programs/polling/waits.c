// Keeps entering the waits that fail with EINTR after any stop, and counts those that do not time out.
#include "stress.h"

#include <linux/aio_abi.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static const struct timespec kBrief = {.tv_nsec = 20000};
static int poller, semaphore, ends[2];
static aio_context_t context;

static int in_epoll(void) { return epoll_wait(poller, &(struct epoll_event){0}, 1, 1) == 0; }
static int in_sleep(void) { return nanosleep(&kBrief, NULL) == 0; }
static int in_socket(void) { return read(ends[0], &(char){0}, 1) < 0 && errno == EAGAIN; }
static int in_aio(void) {
    return syscall(SYS_io_getevents, context, 1, 1, &(struct io_event){0}, &kBrief) == 0;
}

static int in_semaphore(void) {
    return semtimedop(semaphore, &(struct sembuf){.sem_op = -1}, 1, &kBrief) < 0 && errno == EAGAIN;
}

static int in_sigtimedwait(void) {
    sigset_t none;
    sigemptyset(&none);
    return sigtimedwait(&none, NULL, &kBrief) < 0 && errno == EAGAIN;
}

static void repeat(const char* name, int (*times_out)(void)) {
    long wrong = 0;
    for (const double end = seconds_on(CLOCK_MONOTONIC) + 0.4; seconds_on(CLOCK_MONOTONIC) < end;) {
        spin(20e-6);
        wrong += !times_out();
    }
    printf("%s %ld\n", name, wrong);
}

int main(void) {
    prctl(PR_SET_TIMERSLACK, 1);
    grow_up();
    poller = epoll_create1(0);
    repeat("epoll_wait", in_epoll);
    repeat("nanosleep", in_sleep);
    repeat("sigtimedwait", in_sigtimedwait);
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = 1}, sizeof(struct timeval));
    repeat("socket", in_socket);
    if (syscall(SYS_io_setup, 1, &context) == 0) repeat("io_getevents", in_aio);
    if ((semaphore = semget(IPC_PRIVATE, 1, 0600)) < 0) return 0;
    repeat("semtimedop", in_semaphore);
    semctl(semaphore, 0, IPC_RMID);
}
