// case: Sets a handler for faults by a `syscall` instruction of its own. It sees the address that it would untraced.
// calls: touch=3 on_fault=3
#include "case.h"
#include "own_calls.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { kHasRestorer = 0x04000000 };

struct action {
    void* handler;
    unsigned long flags;
    void* restorer;
    unsigned long mask;
};

void touch(char*byte), restore(void);
__asm__(
    ".text; .type touch, @function; touch: .cfi_startproc; movb $1, (%rdi); mov $1, %eax; ret; .cfi_endproc;"
    ".size touch, . - touch; restore: mov $15, %eax; syscall; hlt");

static char* page;

FN void on_fault(int signal, siginfo_t* info, ucontext_t* context) {
    printf("in place: %d\n", context->uc_mcontext.gregs[REG_RIP] == (greg_t)touch);
    mprotect(page, 4096, PROT_WRITE);
}

int main(void) {
    const struct action wanted = {on_fault, SA_SIGINFO | kHasRestorer, restore};
    struct action found = {0};
    REQUIRE(OWN_CALL(SYS_rt_sigaction, SIGSEGV, &wanted, NULL, 8) == 0);
    REQUIRE(OWN_CALL(SYS_rt_sigaction, SIGSEGV, 8, NULL, 8) == -EFAULT);
    REQUIRE(OWN_CALL(SYS_rt_sigaction, SIGSEGV, NULL, &found, 8) == 0 && found.handler == on_fault);
    for (int round = 0; round < 3; round++)
        touch(page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}
