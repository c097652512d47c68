// case: A function's first instruction faults; the handler makes the page writable and the instruction runs again.
// calls: store=50 on_fault=50
// paths: main;store=50 main;store;on_fault=50
#include "case.h"

#include <signal.h>
#include <sys/mman.h>

static long* page;

FN void on_fault(int signal, siginfo_t* info, void* context) {
    REQUIRE(info->si_addr == page);
    mprotect(page, 4096, PROT_READ | PROT_WRITE);
}
FN long store(long* p, long value) {
    *p = value;
    return value * 1000003;
}

int main(void) {
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    long sum = 0;
    for (int i = 0; i < 50; i++) {
        sum += store(page, i);
        sum += *page;
        mprotect(page, 4096, PROT_NONE);
    }
    printf("%ld\n", sum);
}
