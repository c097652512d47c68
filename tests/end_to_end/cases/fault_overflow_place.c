// case: Overflows a stack from every alignment, and prints how deep it got, the instruction and the fault's address.
// builds: gcc O0
// flags: -Wl,-z,now
// calls: on_overflow=256
#include "case.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "assembly.h"

enum { GUARD = 16 << 10, SIZE = 16 << 10 };

void on_stack(void (*function)(void), char* top);
void plunge(void);
long plunges;

// Each of these needs the stack for Luge's sake: flags that are live at an entry and at an exit, an entry that is
// a call, and jumps through a register and through memory.
__asm__(R"(
function on_stack
    .cfi_undefined %rip
    mov %rsi, %rsp
    call *%rdi
    ud2
end_function on_stack

function plunge
    incq plunges(%rip)
    save rbx
    call keeps_flags
    call starts_with_call
    lea jumps_by_table(%rip), %r9
    call jumps_by_register
    call plunge
    ud2
end_function plunge

function keeps_flags
    adc %rcx, %rax
    adc %rax, %rdx
    ret
end_function keeps_flags

function starts_with_call
    mov %eax, %ecx
    call keeps_flags
    add $0x10000, %eax
    ret
end_function starts_with_call

function jumps_by_register
    lea destinations(%rip), %r10
    mov $1, %r11d
    jmp *%r9
end_function jumps_by_register

function jumps_by_table
    add $0x10000, %eax
    jmp *8(%r10,%r11,8)
end_function jumps_by_table

.pushsection .data
destinations: .quad 0, 0, keeps_flags
.popsection
)");

static sigjmp_buf back;
static char alternate[64 << 10];
static char* memory;

FN void on_overflow(int signal, siginfo_t* info, void* context) {
    const greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
    Dl_info module;
    REQUIRE(dladdr((void*)registers[REG_RIP], &module));
    printf("%ld calls, at %llx, stack %lld, address %ld\n", plunges,
           registers[REG_RIP] - (greg_t)module.dli_fbase, registers[REG_RSP] - (greg_t)memory,
           (char*)info->si_addr - memory);
    siglongjmp(back, 1);
}

// Luge times the one, and has a hook in the other.
FN void plunge_with_library_calls(void) {
    volatile char ballast[24];
    ballast[0] = 1;
    sink += write(-1, "", 0) + dup2(-1, -1);
    if (ballast[0]) plunge_with_library_calls();
    ballast[1] = 2;
}

int main(void) {
    memory = mmap(NULL, GUARD + SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory, GUARD, PROT_NONE);
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL) == 0);
    for (volatile int turn = 0; turn < 256; turn++) {
        const int flags = SA_SIGINFO | SA_ONSTACK | (turn % 3 == 0 ? SA_RESETHAND : 0);
        sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_overflow, .sa_flags = flags}, NULL);
        if (sigsetjmp(back, 1) != 0) continue;
        if (turn % 16 == 0)
            on_stack(plunge_with_library_calls, memory + GUARD + 4096 + turn);
        else
            on_stack(plunge, memory + GUARD + SIZE - 8 * turn);
    }
    fprintf(stderr, "calls: plunge=%ld\n", plunges);
}
