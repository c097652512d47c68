// case: Steps through calls with the trap flag, and prints the address of each instruction.
// builds: gcc no-pie
// calls: stepped=1 twice=2 once=4
#include "case.h"

#include <signal.h>
#include <ucontext.h>

#include "assembly.h"

int stepped(int number);

__asm__(R"(
function stepped
    mov %edi, %eax
    pushfq
    orl $0x100, (%rsp)
    popfq
    call twice
    call twice
    pushfq
    andl $~0x100, (%rsp)
    popfq
    add $0x10000, %eax
    ret
end_function stepped

function twice
    inc %eax
    call once
    jmp once
end_function twice

function once
    add $1, %eax
    add %eax, %eax
    ret
end_function once
)");

static long steps[100];
static int count;

FN void on_step(int signal, siginfo_t* info, void* context) {
    const greg_t address = ((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP];
    REQUIRE(count < 100 && info->si_addr == (void*)address);
    steps[count++] = address - (greg_t)stepped;
}

int main(void) {
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    printf("%d\n", stepped(1));
    for (int index = 0; index < count; index++) printf("%ld\n", steps[index]);
}
