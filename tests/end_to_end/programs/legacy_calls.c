// Usage: legacy_calls MODE. Makes system calls by `int $0x80`, and prints how often it has called `leaf`. It must
// not be position-independent, so that 32 bits can point to its data.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : _exit(100 + __LINE__ % 100))
#define LOW(pointer) ((uint32_t)(uintptr_t)(pointer))

enum { kUnsupported = 77, kMany = 300000 };
enum { kExit = 1, kFork = 2, kExecve = 11, kGetpid = 20, kClone = 120, kPrctl = 172, kVfork = 190 };
enum { kSeccomp = 354, kExecveat = 358 };

static long* calls;  // shared with children

__attribute__((noipa)) long leaf(long x) { return x * x % 7 + 1; }

__attribute__((noipa)) void work(void) {
    for (long i = 0; i < kMany; i++) leaf(i);
    __atomic_fetch_add(calls, kMany, __ATOMIC_RELAXED);
}

// The kernel ignores the upper half of each register, and must leave them all as they were.
static inline __attribute__((always_inline)) long legacy(long number, long a, long b, long c, long d) {
    const long junk = 0x1234L << 32;
    long rcx = b | junk, rdx = c | junk;
    __asm__ volatile("int $0x80"
                     : "+a"(number), "+c"(rcx), "+d"(rdx)
                     : "b"(a), "S"(d), "D"(0L)
                     : "r8", "r9", "r10", "r11", "memory");
    REQUIRE(rcx == (b | junk) && rdx == (c | junk));
    return number;
}

static void expect_success(int child) {
    int status = -1;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

// It kills for the native calls that a tracer might make, and refuses a legacy exec.
static uint32_t filter(void) {
#define KILL_FOR(number) \
    BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)
    static struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, AUDIT_ARCH_I386, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, kExecve, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EROFS),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        KILL_FOR(SYS_mprotect),
        KILL_FOR(SYS_mremap),
        KILL_FOR(SYS_rt_sigprocmask),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    static uint32_t program[2];
    program[0] = sizeof rules / sizeof *rules, program[1] = LOW(rules);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    return LOW(program);
}

static void share_storage(void) {
    static char stack[1 << 16] __attribute__((aligned(16)));
    long child = kClone;
    __asm__ volatile(
        "int $0x80; test %%eax, %%eax; jnz 1f; call work; mov $1, %%eax; xor %%ebx, %%ebx; int $0x80; 1:"
        : "+a"(child)
        : "b"(CLONE_VM | SIGCHLD), "c"(stack + sizeof stack)
        : "r8", "r9", "r10", "r11", "memory");
    work();
    expect_success(child);
}

int main(int argc, char** argv) {
    REQUIRE(argc > 1);
    const char* mode = argv[1];
    if (strcmp(mode, "supported") == 0) return legacy(kGetpid, 0, 0, 0, 0) != getpid();
    calls = mmap(NULL, sizeof *calls, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    static uint32_t words[3], variables[2];
    words[0] = LOW("/proc/self/exe"), words[1] = LOW("started"), variables[0] = LOW("ONLY=this");

    if (strcmp(mode, "seccomp") == 0) REQUIRE(legacy(kSeccomp, SECCOMP_SET_MODE_FILTER, 0, filter(), 0) == 0);
    if (strcmp(mode, "prctl") == 0) {
        REQUIRE(legacy(kPrctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, 8, 0) < 0);
        REQUIRE(legacy(kPrctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter(), 0) == 0);
        REQUIRE(legacy(kExecve, words[0], LOW(words), 0, 0) == -EROFS);
    }
    if (strcmp(mode, "strict") == 0 && legacy(kPrctl, PR_SET_SECCOMP, SECCOMP_MODE_STRICT, 0, 0) != 0)
        return kUnsupported;
    if (strcmp(mode, "no-counter") == 0 && legacy(kPrctl, PR_SET_TSC, PR_TSC_SIGSEGV, 0, 0) != 0)
        return kUnsupported;
    if (strcmp(mode, "exec") == 0) {
        REQUIRE(legacy(kExecve, LOW("/nothing"), LOW(words), 0, 0) == -ENOENT);
        REQUIRE(legacy(kExecve, words[0], 8, 0, 0) == -EFAULT);
        REQUIRE(!legacy(kExecve, words[0], LOW(words), LOW(variables), 0));
    }
    if (strcmp(mode, "exec-at") == 0) REQUIRE(!legacy(kExecveat, -100, words[0], LOW(words), LOW(variables)));
    if (strcmp(mode, "started") == 0) REQUIRE(strcmp(environ[0], "ONLY=this") == 0 && environ[1] == NULL);
    if (strcmp(mode, "fork") == 0 || strcmp(mode, "vfork") == 0) {
        const int child = legacy(mode[0] == 'v' ? kVfork : kFork, 0, 0, 0, 0);
        if (child == 0) work(), legacy(kExit, 0, 0, 0, 0);
        expect_success(child);
    }
    if (strcmp(mode, "shared-storage") == 0) share_storage();

    for (int round = 0; round < 3; round++) work();
    char line[32];
    const int size = snprintf(line, sizeof line, "%ld\n", *calls);
    REQUIRE(write(STDOUT_FILENO, line, size) == size);
    syscall(SYS_exit, 0);
}
