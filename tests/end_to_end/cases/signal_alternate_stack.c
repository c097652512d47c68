// case: Handlers run on alternate stacks above and below the thread's own; they return, or leave by siglongjmp.
// flags: -pthread
// calls: worker=2 interrupted=40 on_signal=40 in_handler=40 resumed=20 afterwards=40
// paths: worker;interrupted;on_signal;in_handler=40 worker;interrupted;resumed=20 worker;afterwards=40
// also: fortify no-rseq
#include "case.h"

#include <setjmp.h>
#include <signal.h>

enum { kStackSize = 256 << 10 };
static char stacks[3][kStackSize] __attribute__((aligned(4096)));
static sigjmp_buf back;
static volatile int leaves_by_jump;

FN void in_handler(void) { sink += 1; }
FN void resumed(void) { sink += 100; }
FN void afterwards(void) { sink += 10000; }
FN void on_signal(int signal) {
    in_handler();
    if (leaves_by_jump) siglongjmp(back, 1);
}
FN void interrupted(void) {
    raise(SIGUSR1);
    resumed();
}
FN void* worker(void* alternate) {
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = kStackSize}, NULL) == 0);
    for (volatile int i = 0; i < 20; i++) {
        leaves_by_jump = i & 1;
        if (!sigsetjmp(back, 1)) interrupted();
        afterwards();
    }
    return NULL;
}

int main(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stacks[1], kStackSize);
    for (int alternate = 0; alternate <= 2; alternate += 2) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, &attributes, worker, stacks[alternate]) == 0);
        pthread_join(thread, NULL);
    }
    printf("%ld\n", sink);
}
