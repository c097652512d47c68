// Allocates where a walk of the stack can be led astray. The argument says how the fiber is started.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define APART __attribute__((noinline, noipa))
enum { kStack = 64 << 10 };

static ucontext_t home, first, second;
static char *lower, *upper;
static void* volatile kept;
static void* inherited;

// Each calls `function` with that frame pointer, on the stack that ends at `top`. One has no unwind rule. The
// other's rule says that its caller's frame lies a page further up.
void switch_bare(void (*function)(void), char* top, void* frame);
void switch_lying(void (*function)(void), char* top, void* frame);
extern const char switch_as_data[], end_of_data[];
#define SWITCH                                                                               \
    "push %rbp; push %rbx; mov %rsp, %rbx; mov %rsi, %rsp; mov %rdx, %rbp; call *%rdi; mov " \
    "%rbx, %rsp; pop %rbx; pop %rbp; ret\n"
asm(".pushsection .text\nswitch_bare: " SWITCH
    "switch_lying: .cfi_startproc; .cfi_def_cfa_offset 4096; " SWITCH ".cfi_endproc\n.popsection");
asm(".pushsection .rodata\nswitch_as_data: " SWITCH "end_of_data: .popsection");

static void start(ucontext_t* fiber, char* stack, void (*function)(void)) {
    getcontext(fiber);
    fiber->uc_stack = (stack_t){.ss_sp = stack, .ss_size = kStack};
    fiber->uc_link = &home;
    makecontext(fiber, function, 0);
}

APART static void planted_deep(int depth, size_t size) {
    volatile char room[3000];
    room[0] = 0;
    if (depth > 0)
        planted_deep(depth - 1, size);
    else
        kept = malloc(size);
    room[1] = room[0];
}

APART static void planted_second(void) {
    planted_deep(5, 101);
    munmap(upper, kStack);
    planted_deep(5, 102);
    kept = NULL;
}

APART static void planted_first(void) {
    inherited = __builtin_frame_address(0);
    kept = malloc(100);
    start(&second, lower, planted_second);
    kept = NULL;
}

int main(int count, char** words) {
    if (count != 2) return 2;
    lower = mmap(NULL, 2 * kStack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    upper = lower + kStack;
    start(&first, upper, planted_first);
    swapcontext(&home, &first);
    if (strcmp(words[1], "context") == 0) swapcontext(&home, &second);
    if (strcmp(words[1], "bare") == 0) switch_bare(planted_second, upper, inherited);
    if (strcmp(words[1], "lying") == 0) switch_lying(planted_second, upper, inherited);
    if (strcmp(words[1], "generated") == 0) {
        char* code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memcpy(code, switch_as_data, end_of_data - switch_as_data);
        ((typeof(&switch_bare))code)(planted_second, upper, inherited);
    }
    puts("done");
}
