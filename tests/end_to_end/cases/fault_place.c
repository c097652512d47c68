// case: Instructions at functions' entries and exits fault in each way. The handler prints where, and the registers.
// builds: gcc no-pie
// flags: -rdynamic
// also: no-rseq
// calls: first_load=3 second_load=2 last_load=2 divides=1 illegal=1 traps=1 calls_through=1 jumps_through=1
// calls: on_fault=12 target=2
// paths: main;attempt;with_known_registers;divides;on_fault=1
#include "case.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "assembly.h"

typedef long Function(void* argument);
Function first_load, second_load, last_load, divides, illegal, traps, calls_through, jumps_through;
long with_known_registers(void* argument, Function* function);
long stack_at_call;

__asm__(R"(
function first_load
    add (%rdi), %eax
    adc %ecx, %eax
    add %edx, %eax
    ret
end_function first_load

function second_load
    save rbx
    mov (%rdi), %eax
    inc %eax
    restore rbx
    ret
end_function second_load

function last_load
    add $0x10000, %eax
    add $0x10000, %eax
    add (%rdi), %eax
    ret
    .cfi_endproc
    .size last_load, . - last_load
    .globl divides
    .type divides, @function
divides:
    .cfi_startproc
    div %edi
    add $1, %eax
    ret
end_function divides

function illegal
    rsm
    add $1, %eax
    ret
end_function illegal

function traps
    add $0x10000, %eax
    int3
    add $0x10000, %eax
    ret
end_function traps

function calls_through
    save rbx
    call *8(%rdi)
    restore rbx
    ret
end_function calls_through

function jumps_through
    jmp *8(%rdi)
end_function jumps_through

function with_known_registers
    .irp register, rbx, rbp, r12, r13, r14, r15, rsi
    save \register
    .endr
    .set value, 100
    .irp register, rax, rbx, rcx, rdx, rsi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    mov $value, %\register
    .set value, value + 1
    .endr
    mov %rsp, stack_at_call(%rip)
    cmp %rbx, %rax
    call *(%rsp)
    .irp register, rsi, r15, r14, r13, r12, rbp, rbx
    restore \register
    .endr
    ret
end_function with_known_registers
)");

enum Cure { SKIP, UNPROTECT, CHANGE_REGISTER, NOTHING };

static enum Cure cure;
static long* page;
static long number = 5;

static void print_place(const char* what, void* address) {
    Dl_info found;
    if (dladdr(address, &found) && found.dli_sname)
        printf(" %s%s+%ld", what, found.dli_sname, (char*)address - (char*)found.dli_saddr);
    else
        printf(" %s%s", what, address == page ? "page" : address == page + 1 ? "page+8" : "?");
}

FN void on_fault(int signal, siginfo_t* info, void* context) {
    greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
    printf("signal %d code %d", signal, info->si_code);
    print_place("at ", (void*)registers[REG_RIP]);
    print_place("address ", info->si_addr);
    printf(" depth %lld flags %llx", stack_at_call - registers[REG_RSP], registers[REG_EFL] & 0xcd5);
    for (int index = REG_R8; index < REG_RSP; index++)
        if (index != REG_RDI) printf(" %lld", registers[index]);
    void* frames[5];
    REQUIRE(backtrace(frames, 5) == 5);
    for (int index = 0; index < 5; index++) print_place("< ", frames[index]);

    if (cure == SKIP) registers[REG_RIP] += 2;
    if (cure == UNPROTECT) mprotect(page, 4096, PROT_READ);
    if (cure == CHANGE_REGISTER) registers[REG_RDI] = (greg_t)&number;
}

FN long target(void* unused) { return 77; }

FN void attempt(Function* function, void* argument, enum Cure chosen) {
    cure = chosen;
    mprotect(page, 4096, PROT_NONE);
    printf(" gives %ld\n", with_known_registers(argument, function));
    sink = 0;
}

int main(void) {
    page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page[0] = 9;
    page[1] = (long)target;
    void* beyond_file = mmap(NULL, 4096, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    for (int index = 0; index < 5; index++)
        sigaction(signals[index], &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
                  NULL);

    attempt(first_load, page, UNPROTECT);
    attempt(first_load, page, SKIP);
    attempt(first_load, beyond_file, CHANGE_REGISTER);
    attempt(second_load, page, UNPROTECT);
    attempt(second_load, page, SKIP);
    attempt(last_load, page, UNPROTECT);
    attempt(last_load, page, SKIP);
    attempt(divides, NULL, SKIP);
    attempt(illegal, NULL, SKIP);
    attempt(traps, NULL, NOTHING);
    attempt(calls_through, page, UNPROTECT);
    attempt(jumps_through, page, UNPROTECT);
}
