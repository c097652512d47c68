// Gives up a right, and then does what the first argument names.
#include "../cases/case.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum { kUnsupported = 77, kRefuseWritableCode = 65 };

static void forbid(int number) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) != 0) exit(kUnsupported);
}

FN void* leaf(void* unused) {
    sink++;
    return unused;
}

int main(int argc, char** argv) {
    REQUIRE(argc > 1);
    if (strcmp(argv[1], "exec") == 0) {
        if (prctl(kRefuseWritableCode, 1, 0, 0, 0) != 0) return kUnsupported;
        execl("/bin/true", "true", NULL);
        return 1;
    }
    forbid(SYS_mremap);
    const struct rlimit limit = {4L << 30, 4L << 30};
    REQUIRE((strcmp(argv[1], "setrlimit") == 0 ? setrlimit(RLIMIT_AS, &limit)
                                               : prlimit(0, RLIMIT_AS, &limit, NULL)) == 0);
    void* volatile memory = malloc(1 << 30);
    REQUIRE(memory != NULL);
    pthread_join(start_thread(leaf, NULL), NULL);
    puts("1");
}
