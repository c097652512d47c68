// case: Overflows a thread's stack three times, and recovers each time from a handler on an alternate stack.
// flags: -pthread
// calls: attempt=3 on_overflow=3 recovered=3
// paths: worker;attempt=3 worker;recovered=3
#include "case.h"

#include <setjmp.h>
#include <signal.h>

static sigjmp_buf back;
static char alternate[128 << 10];

FN void on_overflow(int signal) { siglongjmp(back, 1); }
FN void plunge(void) {
    volatile char ballast[200];
    ballast[0] = 1;
    if (sink >= 0) plunge();
    ballast[1] = 2;
}
FN void attempt(void) {
    plunge();
    sink = -1;
}
FN void recovered(void) { sink += 1; }
FN void* worker(void* unused) {
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL) == 0);
    for (volatile int i = 0; i < 3; i++) {
        if (sigsetjmp(back, 1))
            recovered();
        else
            attempt();
    }
    return NULL;
}

int main(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_overflow, .sa_flags = SA_ONSTACK}, NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 << 10);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, &attributes, worker, NULL) == 0);
    pthread_join(thread, NULL);
    printf("recovered=%ld\n", sink);
}
