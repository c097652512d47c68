// case: A handler sends the thread on in each way, into the middle of a hot function's first five bytes.
// builds: gcc no-pie
// calls: load=2001000 on_fault=1000 unprotect=250
#include "case.h"

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "assembly.h"

int load(const int* from);
void unprotect(void);
int* page;

__asm__(R"(
function load
    nop
    mov (%rdi), %eax
    nop
    add $1000, %eax
    ret
end_function load

function unprotect
    save rdi
    mov $10, %eax  # mprotect
    mov $4096, %esi
    mov $1, %edx
    syscall
    restore rdi
    ret
end_function unprotect
)");

static int turn;
static volatile greg_t start = (greg_t)load;
static ucontext_t outside;

FN void on_fault(int signal, siginfo_t* info, void* context) {
    greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
    REQUIRE(registers[REG_RIP] - start == 1 && info->si_addr == page);
    registers[REG_RAX] = turn;
    switch (turn++ % 4) {
        case 0:
            registers[REG_RIP] += 2;
            break;
        case 1:
            registers[REG_RIP] += 3;
            break;
        case 2:
            *(greg_t*)(registers[REG_RSP] -= 8) = registers[REG_RIP];
            registers[REG_RIP] = (greg_t)unprotect;
            break;
        default:
            mprotect(page, 4096, PROT_READ);
            outside.uc_mcontext = ((ucontext_t*)context)->uc_mcontext;
            setcontext(&outside);
    }
}

int main(void) {
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    getcontext(&outside);
    long sum = 0;
    for (int round = 0; round < 1000; round++) {
        mprotect(page, 4096, PROT_NONE);
        sum += load(page);
        for (int i = 0; i < 2000; i++) sum += load(&i);
    }
    printf("%ld\n", sum);
}
