// case: Sets handlers for faults in every way, reads them back, chains them, and takes them through fork and exec.
// calls: load=5 repair=4 chain=1 nested=2
#include "case.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

static int* page;
static struct sigaction earlier;
static greg_t faulted_at;

FN int load(const int* from) { return *from * 1000003 + 17; }

FN void repair(int signal, siginfo_t* info, void* context) {
    faulted_at = ((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP] - (greg_t)load;
    mprotect(page, 4096, PROT_READ);
}
FN void chain(int signal, siginfo_t* info, void* context) { earlier.sa_sigaction(signal, info, context); }
FN void nested(int signal) {
    if (sink++ == 0) raise(signal);
    mprotect(page, 4096, PROT_READ);
}

static const char* name_of(void* handler) {
    if (handler == SIG_DFL || handler == SIG_IGN) return handler == SIG_DFL ? "default" : "ignored";
    return handler == repair   ? "repair"
           : handler == chain  ? "chain"
           : handler == nested ? "nested"
                               : "unknown";
}

static void show(const char* when) {
    struct sigaction action;
    struct {
        void* handler;
        long flags, restorer, mask;
    } raw;
    REQUIRE(sigaction(SIGSEGV, NULL, &action) == 0 && syscall(SYS_rt_sigaction, SIGSEGV, NULL, &raw, 8) == 0);
    printf("%s: %s %s %x %lx, last at %lld\n", when, name_of(action.sa_handler), name_of(raw.handler),
           action.sa_flags, raw.mask, faulted_at);
    fflush(stdout);
}

static void fault(const char* when) {
    faulted_at = -1;
    mprotect(page, 4096, PROT_NONE);
    REQUIRE(load(page) == 17);
    show(when);
}

int main(int argc, char** argv) {
    show("at first");
    if (argc > 1) return 0;
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct sigaction action = {.sa_sigaction = repair, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaddset(&action.sa_mask, SIGUSR1);
    sigaction(SIGSEGV, &action, NULL);
    fault("plain");

    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = chain, .sa_flags = SA_SIGINFO}, &earlier);
    fault("chained");

    long raw[4];
    syscall(SYS_rt_sigaction, SIGSEGV, NULL, raw, 8);
    raw[0] = (long)repair;
    REQUIRE(syscall(SYS_rt_sigaction, SIGSEGV, raw, raw, 8) == 0 && raw[0] == (long)chain);
    REQUIRE(syscall(SYS_rt_sigaction, SIGSEGV, 8, NULL, 8) == -1);
    pid_t child = fork();
    if (child == 0) {
        fault("by number, in a child");
        execl("/proc/self/exe", "again", "again", NULL);
    }
    REQUIRE(status_of(child) == 0);
    if ((child = vfork()) == 0) {
        signal(SIGSEGV, nested);
        _exit(0);
    }
    REQUIRE(status_of(child) == 0);
    show("after vfork");

    action.sa_flags |= SA_RESETHAND;
    sigaction(SIGSEGV, &action, NULL);
    fault("one shot");

    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = nested, .sa_flags = SA_NODEFER}, NULL);
    fault("nested");
    printf("signal gives %s\n", name_of(signal(SIGSEGV, SIG_IGN)));
    show("at last");
}
