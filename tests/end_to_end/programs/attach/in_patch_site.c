/* Threads that are in the middle of the first five bytes of a function until a line comes: one runs a long
 * instruction there, and two have faulted there and wait in their handlers, one of them on another stack. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

asm(".text\n"
    ".p2align 4\n.type scan, @function\nscan: .cfi_startproc\n"
    "  mov %edx, %ecx\n  rep lodsb\n  mov $41, %eax\n  add $1, %eax\n  ret\n"
    ".cfi_endproc\n.size scan, . - scan\n"
    ".p2align 4\n.type fetch, @function\nfetch: .cfi_startproc\n"
    "  xor %eax, %eax\n  add (%rdi), %eax\n  add $40, %eax\n  add $2, %eax\n  ret\n"
    ".cfi_endproc\n.size fetch, . - fetch\n.p2align 4\n");
int scan(long unused, const char* bytes, unsigned size);
int fetch(const int* place);

enum { kSize = 1 << 24 };
static int* forbidden;
static sem_t faulted, mended;
static volatile int done;

static void on_fault(int number) {
    sem_post(&faulted);
    sem_wait(&mended);
    (void)number;
}

static void* scanner(void* bytes) {
    while (!done)
        if (scan(0, bytes, kSize) != 42) return NULL;
    return (void*)42;
}

static void* fetcher(void* other_stack) {
    if (other_stack != NULL) sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = 1 << 17}, NULL);
    return (void*)(long)fetch(forbidden);
}

int main(void) {
    forbidden = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sem_init(&faulted, 0, 0);
    sem_init(&mended, 0, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, NULL);
    pthread_t threads[3];
    pthread_create(&threads[0], NULL, scanner, calloc(kSize, 1));
    pthread_create(&threads[1], NULL, fetcher, NULL);
    pthread_create(&threads[2], NULL, fetcher, malloc(1 << 17));
    for (int i = 0; i < 2; i++) sem_wait(&faulted);
    signal(SIGSEGV, SIG_DFL);
    puts("ready");
    fflush(stdout);
    getchar();
    mprotect(forbidden, 4096, PROT_READ);
    done = 1;
    for (int i = 0; i < 2; i++) sem_post(&mended);
    for (int i = 0; i < 3; i++) {
        void* result;
        pthread_join(threads[i], &result);
        printf("%ld\n", (long)result);
    }
    fflush(stdout);
    getchar();
    return 0;
}
