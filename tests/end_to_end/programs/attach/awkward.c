/* Is in the situation that its argument names, until its input ends. Exits with 0 if all was as it should be. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))

pthread_mutex_t registry = PTHREAD_MUTEX_INITIALIZER;

#ifdef PLUGIN
__attribute__((constructor)) static void enrol(void) {
    puts("ready");
    fflush(stdout);
    pthread_mutex_lock(&registry);
    pthread_mutex_unlock(&registry);
}
#else
static volatile long sink;

static void ready(void) {
    puts("ready");
    fflush(stdout);
}

static void handle(int number, void (*handler)(int, siginfo_t*, void*)) {
    sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
}

static void tick_every(int microseconds) {
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static int input_has_ended(void) { return poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) > 0; }

/* As a JVM does with null pointers. The code has no unwind entry, and so no probes. */
extern char faulting[], after_fault[];
void poke(void);
asm(".text\npoke: xor %eax, %eax\nfaulting: mov (%rax), %eax\nafter_fault: ret");

static void on_fault(int number, siginfo_t* information, void* context) {
    greg_t* address = &((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP];
    if (*address != (greg_t)faulting) _exit(1);
    *address = (greg_t)after_fault;
}

static void faults(void) {
    handle(SIGSEGV, on_fault);
    for (ready(); !input_has_ended(); usleep(1000))
        for (int i = 0; i < 2000; i++) poke();
}

static void nothing(int number, siginfo_t* information, void* context) {}

static void masked_wait(void) {
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGALRM);
    handle(SIGALRM, nothing);
    ready();
    tick_every(500);
    if (ppoll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, NULL, &mask) != 1) exit(1);
}

static void* load_plugin(void* unused) { return dlopen("./plugin.so", RTLD_NOW); }

/* The loader's lock is held by a thread that waits for this one. */
static void constructor(void) {
    pthread_t thread;
    pthread_mutex_lock(&registry);
    pthread_create(&thread, NULL, load_plugin, NULL);
    sleep(1);
    pthread_mutex_unlock(&registry);
    pthread_join(thread, NULL);
    getchar();
}

static void leave(int number, siginfo_t* information, void* context) { _exit(0); }

static void semaphore(void) {
    sem_t never;
    sem_init(&never, 0, 0);
    handle(SIGTERM, leave);
    ready();
    exit(sem_wait(&never) + 2);
}

static ucontext_t fibers[3];
static int running;

TRACED static void leaf(void) { sink++; }

static void spin(void) {
    while (!input_has_ended())
        for (int i = 0; i < 100000; i++) leaf();
    _exit(0);
}

static void preempt(int number, siginfo_t* information, void* context) {
    const int last = running;
    swapcontext(&fibers[last], &fibers[running = (running + 1) % 3]);
}

/* They start at the first line of the input. */
static void preempted_fibers(void) {
    char line;
    ready();
    if (read(STDIN_FILENO, &line, 1) != 1) exit(1);
    for (int i = 1; i < 3; i++) {
        getcontext(&fibers[i]);
        fibers[i].uc_stack = (stack_t){.ss_sp = malloc(1 << 18), .ss_size = 1 << 18};
        makecontext(&fibers[i], spin, 0);
    }
    handle(SIGALRM, preempt);
    tick_every(10000);
    ready();
    spin();
}

/* At the first line of the input, it forbids writable code. */
static void hardening(void) {
    enum { kSetMdwe = 65 };
    ready();
    getchar();
    printf("%d\n", prctl(kSetMdwe, 1L, 0L, 0L, 0L));
    fflush(stdout);
    while (getchar() != EOF) leaf();
}

/* It is nearly always in the kernel, and never blocks. */
static void long_reads(void) {
    enum { kSize = 64 << 20 };
    char* bytes = malloc(kSize);
    const int file = memfd_create("zeros", 0);
    if (ftruncate(file, kSize) != 0) exit(1);
    for (ready(); !input_has_ended();)
        if (pread(file, bytes, kSize, 0) != kSize) exit(1);
}

enum { kSmallStack = 64 << 10 };

static void* wait_deep_down(void* unused) {
    volatile char filler[kSmallStack - (16 << 10)];
    filler[0] = 0;
    ready();
    return (void*)(long)(getchar() + filler[0]);
}

/* A thread whose stack is too full for the loader, in one mapping with the memory below it. */
static void tight_stack(int has_guard) {
    enum { kGuardInstall = 102, kBelow = 128 << 10 };
    char* memory =
        mmap(NULL, kBelow + kSmallStack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    /* As in glibc 2.42, the guard is a part of the stack. It lies where the loader would soon get to. */
    const int spare = has_guard ? kBelow : 0;
    pthread_attr_setstack(&attributes, memory + kBelow - spare, kSmallStack + spare);
    if (has_guard && madvise(memory + kBelow + 4096, 4096, kGuardInstall) != 0) {
        ready();
        exit(77);
    }
    pthread_create(&thread, &attributes, wait_deep_down, NULL);
    pthread_join(thread, NULL);
    for (int i = 0; i < kBelow + 8192 - (has_guard ? 4096 : 0); i++)
        if (memory[i] != 0) exit(1);
}

static void invisible_guard(void) { tight_stack(1); }
static void no_guard(void) { tight_stack(0); }

/* It has made its code writable, and writes there when its input ends. */
static void writable_code(void) {
    volatile char* code = (volatile char*)leaf;
    if (mprotect((void*)((long)code & -4096L), 4096, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) exit(77);
    ready();
    while (getchar() != EOF) *code = *code, ready();
    *code = *code;
}

/* A fiber has been preempted in the first bytes of a function, and goes on at the first line of the input. */
int fetch(const int* place);
asm(".text\n.p2align 4\n.type fetch, @function\nfetch: .cfi_startproc\n"
    "  xor %eax, %eax\n  add (%rdi), %eax\n  add $40, %eax\n  add $2, %eax\n  ret\n"
    ".cfi_endproc\n.size fetch, . - fetch\n.p2align 4\n");
static int* forbidden;

static void park(int number, siginfo_t* information, void* context) { swapcontext(&fibers[1], &fibers[0]); }
static void run_fetch(void) { sink = fetch(forbidden); }

static void parked_fiber(void) {
    forbidden = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, park);
    getcontext(&fibers[1]);
    fibers[1].uc_stack = (stack_t){.ss_sp = malloc(1 << 18), .ss_size = 1 << 18};
    fibers[1].uc_link = &fibers[0];
    makecontext(&fibers[1], run_fetch, 0);
    swapcontext(&fibers[0], &fibers[1]);
    ready();
    getchar();
    mprotect(forbidden, 4096, PROT_READ);
    swapcontext(&fibers[0], &fibers[1]);
    printf("%ld\n", sink);
}

/* The same, but the handler keeps a copy of the context and returns into another, with no help from the C library. */
static gregset_t parked, waiting;

static void exchange(int number, siginfo_t* information, void* context) {
    greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
    memcpy(number == SIGSEGV ? parked : waiting, registers, sizeof parked);
    memcpy(registers, number == SIGSEGV ? waiting : parked, sizeof parked);
}

static void fetch_and_end(void) {
    printf("%d\n", fetch(forbidden));
    exit(0);
}

static void start_fetch(int number, siginfo_t* information, void* context) {
    greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
    memcpy(waiting, registers, sizeof waiting);
    registers[REG_RIP] = (greg_t)fetch_and_end;
    registers[REG_RSP] = (greg_t)malloc(1 << 18) + (1 << 18) - 8;
}

static void copied_context(void) {
    forbidden = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, exchange);
    handle(SIGUSR1, start_fetch);
    handle(SIGUSR2, exchange);
    raise(SIGUSR1);
    ready();
    getchar();
    mprotect(forbidden, 4096, PROT_READ);
    raise(SIGUSR2);
}

/* At each line of the input it prints what three functions give, and then takes the next step: it patches two of
   them, and puts back the bytes that it has found. */
TRACED static int first(void) { return sink + 1; }
TRACED static int second(void) { return sink + 2; }
TRACED static int third(void) { return sink + 3; }

static void exchange_code(int (*function)(void), unsigned char* bytes, size_t size) {
    unsigned char found[8];
    if (mprotect((void*)((long)function & -4096L), 8192, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) exit(77);
    memcpy(found, function, size);
    memcpy(function, bytes, size);
    memcpy(bytes, found, size);
}

static void own_patches(void) {
    unsigned char constant[] = {0xb8, 7, 0, 0, 0, 0xc3}, jump[5] = {0xe9};
    memcpy(jump + 1, &(int){(char*)third - (char*)second - sizeof jump}, sizeof(int));
    for (ready(); getchar() != EOF; fflush(stdout)) {
        const int results[] = {first(), second(), third()};
        exchange_code(first, constant, sizeof constant);
        exchange_code(second, jump, sizeof jump);
        printf("%d %d %d\n", results[0], results[1], results[2]);
    }
}

/* A thread waits on a fiber that has little of its stack left, with other data below. */
enum { kSpare = 768 };
static char crowded[64 << 10];
static char* volatile end_of_data;

static void wait_on_fiber(void) {
    char* stack;
    long result = SYS_read;
    asm volatile("mov %%rsp, %0" : "=r"(stack));
    memset(crowded, 'x', stack - kSpare - crowded);
    end_of_data = stack - kSpare;
    asm volatile("syscall" : "+a"(result) : "D"(0), "S"(&sink), "d"(1) : "rcx", "r11", "memory");
    for (char* data = crowded; data < end_of_data; data++)
        if (*data != 'x') _exit(1);
    _exit(0);
}

static void* run_fiber(void* unused) {
    getcontext(&fibers[1]);
    fibers[1].uc_stack = (stack_t){.ss_sp = crowded, .ss_size = sizeof crowded};
    makecontext(&fibers[1], wait_on_fiber, 0);
    setcontext(&fibers[1]);
    return unused;
}

static void tight_fiber(void) {
    pthread_t thread;
    memset(crowded, 0, sink + 1); /* binds the symbol, which takes much stack */
    pthread_create(&thread, NULL, run_fiber, NULL);
    while (end_of_data == NULL) usleep(1000);
    ready();
    pthread_join(thread, NULL);
}

int main(int argc, char** argv) {
#define SITUATION(name) \
    if (strcmp(argv[1], #name) == 0) name();
    SITUATION(faults)
    SITUATION(masked_wait)
    SITUATION(constructor)
    SITUATION(semaphore)
    SITUATION(preempted_fibers)
    SITUATION(hardening)
    SITUATION(long_reads)
    SITUATION(invisible_guard)
    SITUATION(no_guard)
    SITUATION(writable_code)
    SITUATION(parked_fiber)
    SITUATION(copied_context)
    SITUATION(own_patches)
    SITUATION(tight_fiber)
    return 0;
}
#endif
