// Usage: confined_thread counter|pointer. Has a thread that is confined before Luge comes. For each line, that
// thread calls `leaf` 1000 times.
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../../cases/own_calls.h"

__attribute__((noipa)) long leaf(long x) { return x * x % 7 + 1; }

static void* serve(void* mode) {
    static long dummy[512];
    const long result = *(char*)mode == 'c' ? OWN_CALL(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV)
                                            : OWN_CALL(SYS_arch_prctl, ARCH_SET_FS, dummy + 256);
    for (char letter; result == 0;) {
        int counter = 0;
        OWN_CALL(SYS_prctl, PR_GET_TSC, &counter);
        OWN_CALL(SYS_write, 1, counter == PR_TSC_SIGSEGV ? "no counter\n" : "a counter.\n", 11);
        if (OWN_CALL(SYS_read, 0, &letter, 1) != 1) break;
        for (int call = 0; call < 1000; call++) leaf(call);
    }
    return (void*)OWN_CALL(SYS_exit_group, 0);
}

int main(int argc, char** argv) {
    pthread_t thread;
    pthread_create(&thread, NULL, serve, argv[1]);
    pthread_join(thread, NULL);
}
