// Makes the calls that every recording has. The argument chooses which.
#include "../cases/case.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

static char bytes[4096];

FN void files(void) {
    int first = open("first.txt", O_WRONLY | O_CREAT, 0644);
    REQUIRE(write(first, bytes, 100) == 100 && fsync(first) == 0 && close(first) == 0);
    // The same descriptor stands for three files in turn.
    REQUIRE(open("second.txt", O_RDWR | O_CREAT, 0644) == first && pwrite(first, bytes, 7, 3) == 7);
    REQUIRE(mmap(NULL, 10, PROT_READ, MAP_SHARED, first, 0) != MAP_FAILED);
    REQUIRE(dup2(open("first.txt", O_RDONLY), first) == first && read(first, bytes, sizeof bytes) == 100);
    REQUIRE(open("missing", O_RDONLY) == -1 && errno == ENOENT);
    REQUIRE(open((char*)sink + 8, O_RDONLY) == -1 && errno == EFAULT);
    REQUIRE(nanosleep((struct timespec*)sink + 1, NULL) == -1 && errno == EFAULT);
    FILE* stream = fopen("stream.txt", "w");
    REQUIRE(fputs("through stdio", stream) >= 0 && fclose(stream) == 0);
    usleep(1500);
    sink = 0;
}

FN void sockets(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(bind(server, (void*)&address, size) == 0 && listen(server, 1) == 0);
    REQUIRE(getsockname(server, (void*)&address, &size) == 0 && connect(client, (void*)&address, size) == 0);
    int accepted = accept(server, NULL, NULL);
    REQUIRE(send(client, bytes, 5, 0) == 5);
    REQUIRE(poll(&(struct pollfd){accepted, POLLIN}, 1, 9000) == 1 && recv(accepted, bytes, 64, 0) == 5);
    printf("127.0.0.1:%d\n", ntohs(address.sin_port));
}

// Longer than the recorder keeps a block open.
FN void long_read(void) {
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    if (fork() == 0) {
        usleep(1200000);
        _exit(write(ends[1], bytes, 42) != 42);
    }
    REQUIRE(read(ends[0], bytes, sizeof bytes) == 42);
}

// Dies if it makes a call that only Luge would.
FN void sandboxed(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_readlink, 4, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_readlinkat, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpeername, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){7, rules}) == 0);
    files();
    sink = 0;
}

// Runs a command that may not use perf_event_open, as in a container.
static void without_perf(char** command) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
    execv(command[0], command);
}

static int null;
static volatile long in_handler;
FN void on_tick(int number) { in_handler += write(null, bytes, number) == number; }

FN void interrupted(void) {
    null = open("/dev/null", O_WRONLY);
    signal(SIGALRM, on_tick);
    ualarm(50, 50);
    for (int i = 0; i < 300000; i++) REQUIRE(write(null, bytes, 1) == 1);
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", 300000 + in_handler);
}

FN void grow(void) {
    for (int step = 0; step < 10; step++) {
        memset(mmap(NULL, 4 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 4 << 20);
        REQUIRE(write(open("/dev/null", O_WRONLY), bytes, 1000) == 1000);
        usleep(20000);
    }
    usleep(200000);
}

FN void killed_with_recorder(void) {
    REQUIRE(write(open("last.txt", O_WRONLY | O_CREAT, 0644), bytes, 9) == 9);
    kill(0, SIGKILL);
}

int main(int argc, char** argv) {
    if (strcmp(argv[1], "files") == 0) files();
    if (strcmp(argv[1], "sockets") == 0) sockets();
    if (strcmp(argv[1], "long") == 0) long_read();
    if (strcmp(argv[1], "sandboxed") == 0) sandboxed();
    if (strcmp(argv[1], "without-perf") == 0) without_perf(argv + 2);
    if (strcmp(argv[1], "interrupted") == 0) interrupted();
    if (strcmp(argv[1], "grow") == 0) grow();
    if (strcmp(argv[1], "killed") == 0) killed_with_recorder();
    return argc < 2;
}
