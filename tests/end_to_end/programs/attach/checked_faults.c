/* For each line of input, faults in a function's first bytes, and says where and who handles it.
   After the line "wait", the handler itself waits for the next. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

static int* page;
static long faulted_at;
static char line[16];

int load(const int* from);
asm(".text\n.p2align 4\n.globl load\n.type load, @function\nload: .cfi_startproc\n"
    "xor %eax, %eax\nadd (%rdi), %eax\nadd $17, %eax\nret\n.cfi_endproc\n.size load, . - load\n.p2align 4");

static void on_fault(int number, siginfo_t* information, void* context) {
    faulted_at = ((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP] - (long)load;
    mprotect(page, 4096, PROT_READ);
    if (strcmp(line, "wait\n") == 0 && puts("waiting") >= 0 && fgets(line, sizeof line, stdin) == NULL)
        line[0] = 0;
}

int main(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    puts("ready");
    while (fgets(line, sizeof line, stdin) != NULL) {
        mprotect(page, 4096, PROT_NONE);
        const int result = load(page);
        sigaction(SIGSEGV, NULL, &action);
        printf("%d at %ld, %s\n", result, faulted_at,
               action.sa_sigaction == on_fault ? "its own" : "another's");
    }
    return 0;
}
