// Gives up system calls, the clock or its thread-local storage, goes on working, and prints how often it has
// called `leaf`. Usage: sandboxes MODE [ARGUMENT...]
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define FN __attribute__((noipa))
#define REQUIRE(condition) ((condition) ? (void)0 : (void)syscall(SYS_exit_group, 100 + __LINE__ % 100))
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define UNSUPPORTED 77
#define MANY 300000

int(arch_prctl)(int operation, unsigned long address);

static atomic_long* calls;  // shared with children

FN long leaf(long x) { return x * x % 7 + 1; }

FN void work(long count) {
    for (long i = 0; i < count; i++) leaf(i);
    *calls += count;
}

FN void* worker(void* unused) { return work(MANY), unused; }

static void report(void) {
    char line[32];
    const int size = snprintf(line, sizeof line, "%ld\n", *calls);
    REQUIRE(write(STDOUT_FILENO, line, size) == size);
}

static void expect_success(int child) {
    int status = -1;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

// Long enough for `leaf` to be demoted, and its hot call to be changed.
static void warm_up(void) {
    for (int round = 0; round < 12; round++) work(MANY), usleep(10000);
}

// ---- seccomp

static void install(struct sock_filter* rules, size_t count, unsigned flags) {
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    struct sock_fprog program = {count, rules};
    REQUIRE((flags != 0 ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program)
                        : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)) == 0);
}

static void install_list(const int* numbers, size_t count, unsigned if_listed, unsigned if_not,
                         unsigned flags) {
    struct sock_filter rules[100] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    size_t size = 1;
    for (size_t i = 0; i < count; i++) {
        rules[size++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, numbers[i], 0, 1);
        rules[size++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, if_listed);
    }
    rules[size++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, if_not);
    install(rules, size, flags);
}

#define ALLOW_ONLY(flags, ...)                                                               \
    do {                                                                                     \
        const int list[] = {SYS_write, SYS_exit, SYS_exit_group, __VA_ARGS__};               \
        install_list(list, COUNT(list), SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS, flags); \
    } while (0)
#define FORBID(action, ...)                                            \
    do {                                                               \
        const int list[] = {__VA_ARGS__};                              \
        install_list(list, COUNT(list), action, SECCOMP_RET_ALLOW, 0); \
    } while (0)

// As sshd's filter does, but by way of every kind of instruction.
static void forbid_new_code(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_STMT(BPF_ST, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_STMT(BPF_ALU | BPF_LSH | BPF_K, 2),
        BPF_STMT(BPF_LDX | BPF_W | BPF_LEN, 0),
        BPF_STMT(BPF_ALU | BPF_ADD | BPF_X, 0),
        BPF_STMT(BPF_ALU | BPF_DIV | BPF_K, 2),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, 2 * SYS_mprotect + 32, 4, 0),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 2 * SYS_mprotect + 32, 0, 3),
        BPF_STMT(BPF_LDX | BPF_MEM, 3),
        BPF_STMT(BPF_MISC | BPF_TXA, 0),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 2, 0),
        BPF_STMT(BPF_LD | BPF_IMM, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_A, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    install(rules, COUNT(rules), 0);
}

static void no_new_code(void) { forbid_new_code(), warm_up(); }

static void bare(void) { ALLOW_ONLY(0, SYS_read); }

static void start_workers(void) {
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT(threads); i++) REQUIRE(pthread_create(&threads[i], NULL, worker, NULL) == 0);
    for (size_t i = 0; i < COUNT(threads); i++) pthread_join(threads[i], NULL);
}

static void threads(void) {
    ALLOW_ONLY(0, SYS_clone, SYS_clone3, SYS_mmap, SYS_mprotect, SYS_munmap, SYS_madvise, SYS_futex, SYS_rseq,
               SYS_set_robust_list, SYS_rt_sigprocmask, SYS_rt_sigaction, SYS_brk, SYS_getrandom);
    start_workers();
}

static void forks(void) {
    ALLOW_ONLY(0, SYS_clone, SYS_wait4, SYS_set_robust_list);
    const int child = fork();
    work(MANY);
    if (child == 0) _exit(0);
    expect_success(child);
}

static atomic_int stage;

FN void* busy_worker(void* unused) {
    for (stage = 1; stage == 1;) work(1000);
    work(MANY);
    for (stage = 3;;) continue;
    return unused;
}

static void all_threads(void) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, busy_worker, NULL) == 0);
    while (stage == 0) continue;
    ALLOW_ONLY(SECCOMP_FILTER_FLAG_TSYNC, SYS_read);
    for (stage = 2; stage == 2;) continue;
}

static void on_trap(int signal) { syscall(SYS_exit_group, signal); }

static void traps(void) {
    signal(SIGSYS, on_trap);
    FORBID(SECCOMP_RET_TRAP, SYS_madvise, SYS_futex, SYS_mprotect);
    FORBID(SECCOMP_RET_ERRNO | 0, SYS_rt_sigprocmask, SYS_getpid);
    warm_up();
}

static volatile sig_atomic_t is_over;

FN void on_timer(int signal) {
    if (signal == SIGALRM && !is_over) work(3);
}

static void start_timer(void) {
    signal(SIGALRM, on_timer);
    const struct itimerval often = {{0, 200}, {0, 200}};
    REQUIRE(setitimer(ITIMER_REAL, &often, NULL) == 0);
}

static void strict(int has_signals) {
    if (has_signals) start_timer();
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0) exit(UNSUPPORTED);  // under a container's filter
    work(MANY);
    is_over = 1;
    report();
    syscall(SYS_exit, 0);
}

static void dispatches(void) {
    static volatile char selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    if (prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &selector) != 0) exit(UNSUPPORTED);
    selector = SYSCALL_DISPATCH_FILTER_BLOCK;
    work(MANY);
    selector = SYSCALL_DISPATCH_FILTER_ALLOW;
}

// These leave no filter behind, so the path of a file is still looked up.
static void failed_filters(void) {
    struct sock_filter no_verdict = BPF_STMT(BPF_LD | BPF_IMM, 0);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, (&(struct sock_fprog){1, &no_verdict})) == -1);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, (&(struct sock_fprog){1, (void*)8})) == -1);
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) == -1);
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) == -1);
    const int child = vfork();
    if (child == 0) bare(), _exit(0);
    expect_success(child);
    fsync(open("file", O_WRONLY | O_CREAT, 0600));
}

// Goes in and out of sleeps that a stop would turn into `restart_syscall`.
static void naps(void) {
    FORBID(SECCOMP_RET_KILL_PROCESS, SYS_restart_syscall);
    for (int round = 0; round < 3000; round++) {
        for (volatile int spin = 0; spin < 20000; spin++) continue;
        nanosleep(&(struct timespec){0, 1000}, NULL);
    }
}

// No large writable mapping of the channel may cover one that is read-only, as the images of modules are.
static void checks_images(int forbids_mprotect) {
    FORBID(SECCOMP_RET_KILL_PROCESS, SYS_mremap);
    start_workers();
    static char maps[1 << 16];
    const int file = open("/proc/self/maps", O_RDONLY);
    if (forbids_mprotect) FORBID(SECCOMP_RET_KILL_PROCESS, SYS_mprotect);
    for (long size = 0, got = 1; got > 0; size += got) got = read(file, maps + size, sizeof maps - 1 - size);
    struct {
        unsigned long start, end;
        char mode[5];
    } parts[200];
    size_t count = 0;
    for (char* line = strtok(maps, "\n"); line != NULL && count < COUNT(parts); line = strtok(NULL, "\n")) {
        unsigned long low = 0, high = 0;
        if (strstr(line, "luge-channel") == NULL) continue;
        REQUIRE(sscanf(line, "%lx-%lx %4s %lx", &low, &high, parts[count].mode, &parts[count].start) == 4);
        parts[count].end = parts[count].start + high - low;
        count++;
    }
    for (size_t one = 0; one < count; one++) {
        if (parts[one].mode[1] == 'w') continue;
        for (size_t other = 0; other < count; other++)
            REQUIRE(parts[other].mode[1] != 'w' || parts[other].end - parts[other].start < 1 << 20 ||
                    parts[other].start > parts[one].start || parts[other].end < parts[one].end);
    }
}

// ---- thread pointers

// Nothing may be read or written anywhere near it.
static char* made_up_pointer(void) {
    return (char*)mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + (1 << 19);
}

static unsigned long pointer_in_use(void) {
    unsigned long pointer = 0;
    syscall(SYS_arch_prctl, ARCH_GET_FS, &pointer);
    return pointer;
}

FN int helper(void* pointer) {
    work(5000);
    REQUIRE(write(STDOUT_FILENO, "", 0) == 0 && getenv("no such variable") == NULL);
    _exit(pointer_in_use() != (unsigned long)pointer);
}

static void clones(int flags) {
    static char stack[1 << 16] __attribute__((aligned(16)));
    warm_up();
    for (int round = 0; round < 3; round++) {
        char* pointer = made_up_pointer();
        const int child =
            clone(helper, stack + sizeof stack, flags | CLONE_SETTLS | SIGCHLD, pointer, NULL, pointer);
        work(MANY);
        expect_success(child);
    }
}

FN int plain_helper(void* unused) { return work(5000), unused != NULL; }

static void clones_under_filter(void) {
    static char stack[1 << 16] __attribute__((aligned(16)));
    warm_up();
    forbid_new_code();
    expect_success(clone(plain_helper, stack + sizeof stack, CLONE_VM | CLONE_VFORK | CLONE_SETTLS | SIGCHLD,
                         NULL, NULL, made_up_pointer()));
}

static void switches_pointer(void) {
    const unsigned long own = pointer_in_use();
    const unsigned long other = (unsigned long)made_up_pointer();
    for (int round = 0; round < 2; round++) {
        REQUIRE((round == 0 ? arch_prctl(ARCH_SET_FS, other) : syscall(SYS_arch_prctl, ARCH_SET_FS, other)) ==
                0);
        work(5000);
        REQUIRE(pointer_in_use() == other && arch_prctl(ARCH_SET_FS, own) == 0);
        work(5000);
    }
    start_workers();
}

static void writes_pointer(void) {
    enum { kHasFsgsbase = 2 };
    if ((getauxval(AT_HWCAP2) & kHasFsgsbase) == 0) exit(UNSUPPORTED);
    const unsigned long own = pointer_in_use();
    register char* other __asm__("r13") = made_up_pointer();
    warm_up();
    __asm__ volatile("mov $1, %%ecx; wrfsbase %0" : : "r"(other) : "rcx", "memory");
    work(5000);
    __asm__ volatile("mov $1, %%ecx; wrfsbase %0" : : "r"(own) : "rcx", "memory");
}

static atomic_int has_started;

FN int sharer(void* unused) {
    has_started = 1;
    work(20000);
    return unused != NULL;
}

// Both sides call at once, with one thread pointer.
static void shares_storage(void) {
    static char stack[1 << 16] __attribute__((aligned(16)));
    work(MANY);
    for (int round = 0; round < 2; round++) {
        has_started = 0;
        const int child = clone(sharer, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL, NULL, NULL);
        while (child > 0 && !has_started) sched_yield();
        work(20000);
        expect_success(child);
    }
}

// ---- the clock

FN void sleeps(void) { usleep(100000); }

static void no_counter(void) {
    warm_up();
    if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV) != 0) exit(UNSUPPORTED);
    int mode = 0;
    REQUIRE(prctl(PR_GET_TSC, &mode) == 0 && mode == PR_TSC_SIGSEGV);
    sleeps();
    start_workers();
}

static void refuse_new_code(void) {
    enum { kSetMdwe = 65, kRefuseExecGain = 1 };
    if (prctl(kSetMdwe, kRefuseExecGain, 0, 0, 0) != 0) exit(UNSUPPORTED);
}

// ---- exec

// Only the folders before "--" can be read.
static char** landlock(char** words) {
    const struct landlock_ruleset_attr handled = {.handled_access_fs = LANDLOCK_ACCESS_FS_READ_FILE |
                                                                       LANDLOCK_ACCESS_FS_WRITE_FILE};
    const int rules = syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (rules < 0) exit(UNSUPPORTED);
    for (; strcmp(*words, "--") != 0; words++) {
        const struct landlock_path_beneath_attr rule = {LANDLOCK_ACCESS_FS_READ_FILE, open(*words, O_PATH)};
        REQUIRE(syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0);
    }
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            syscall(SYS_landlock_restrict_self, rules, 0) == 0);
    return words + 1;
}

static void run(char** words) {
    execv(words[0], words);
    exit(127);
}

int main(int count, char** words) {
    calls = mmap(NULL, sizeof *calls, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(count > 1);
#define MODE(name) if (strcmp(words[1], name) == 0)
    MODE("no-new-code") no_new_code();
    MODE("bare") bare();
    MODE("bare-after-demotion") warm_up(), bare();
    MODE("threads") threads();
    MODE("all-threads") all_threads();
    MODE("fork") forks();
    MODE("traps") traps();
    MODE("strict") strict(0);
    MODE("strict-with-signals") strict(1);
    MODE("failed-filters") failed_filters();
    MODE("dispatch") dispatches();
    MODE("naps") naps();
    MODE("dlopen") forbid_new_code(), REQUIRE(dlopen("libm.so.6", RTLD_NOW) != NULL);
    MODE("clone-vfork") clones(CLONE_VM | CLONE_VFORK);
    MODE("clone-vm") clones(CLONE_VM);
    MODE("clone-fork") clones(0);
    MODE("clone-under-filter") clones_under_filter();
    MODE("arch-prctl") warm_up(), switches_pointer();
    MODE("wrfsbase") writes_pointer();
    MODE("pointer-under-filter") warm_up(), forbid_new_code(), switches_pointer();
    MODE("shared-storage") shares_storage();
    MODE("images") checks_images(strcmp(words[2], "mremap") != 0);
    MODE("no-counter") no_counter();
    MODE("no-counter-under-filter") forbid_new_code(), no_counter();
    MODE("strict-under-mdwe") refuse_new_code(), strict(0);
    MODE("without-clone3") {
        FORBID(SECCOMP_RET_ERRNO | ENOSYS, SYS_clone3);
        start_workers();
    }
    MODE("workers") start_workers();
    MODE("landlock") run(landlock(words + 2));
    MODE("exec-with-few-calls") {
        FORBID(SECCOMP_RET_KILL_PROCESS, SYS_mremap, SYS_munlock, SYS_getppid, SYS_gettid, SYS_getpid,
               SYS_open, SYS_stat, SYS_prctl, SYS_get_robust_list, SYS_readlink, SYS_process_vm_readv);
        run(words + 2);
    }
    MODE("exec-without-new-code") forbid_new_code(), run(words + 2);
    work(MANY);
    report();
    _exit(0);
}
