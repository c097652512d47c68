// Makes transfers that a signal would cut short, and counts wrong results, bytes and registers.
#include "stress.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <pty.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum { kSize = 1 << 20 };
static const double kSecondsEach = 0.04;

static char pattern[kSize], received[kSize];
static _Atomic long wrong;
static int ends[2], file;

// Checks that the call keeps every register that the kernel does, the carry flag and the red zone.
long checked_call(const long words[7], long* changed);
__asm__(
    ".text\n.type checked_call, @function\nchecked_call: .cfi_startproc\n"
    ".irp r, rbx, r12, r13, r14, r15\n push %\\r\n .cfi_adjust_cfa_offset 8\n .cfi_rel_offset \\r, 0\n "
    ".endr\n"
    "mov %rdi, %r15\n mov %rsi, -8(%rsp)\n"
    ".irp r, %rbx, %r12, %r13, %r14, -128(%rsp)\n mov %r15, \\r\n .endr\n"
    ".set place, 0\n .irp r, rax, rdi, rsi, rdx, r10, r8, r9\n mov place(%r15), %\\r\n .set place, place + "
    "8\n .endr\n"
    "stc\n syscall\n jnc 1f\n"
    ".irp r, %rbx, %r12, %r13, %r14, -128(%rsp)\n cmp %r15, \\r\n jne 1f\n .endr\n"
    ".set place, 8\n .irp r, rdi, rsi, rdx, r10, r8, r9\n cmp place(%r15), %\\r\n jne 1f\n .set place, place "
    "+ 8\n .endr\n"
    "jmp 2f\n"
    "1: mov -8(%rsp), %rsi\n incq (%rsi)\n"
    "2: .irp r, r15, r14, r13, r12, rbx\n pop %\\r\n .cfi_adjust_cfa_offset -8\n .endr\n"
    "ret\n .cfi_endproc\n .size checked_call, . - checked_call");

static void expect(long result, const long words[7]) {
    long changed = 0;
    wrong += checked_call(words, &changed) != result;
    wrong += changed;
}
#define EXPECT(result, ...) expect(result, (const long[7]){__VA_ARGS__})

static struct iovec* pieces_of(char* bytes, struct iovec pieces[4]) {
    const size_t cuts[] = {0, 100001, 100001, 700000, kSize};
    for (int i = 0; i < 4; i++) pieces[i] = (struct iovec){bytes + cuts[i], cuts[i + 1] - cuts[i]};
    return pieces;
}

static void by_write(void) { EXPECT(kSize, SYS_write, ends[1], (long)pattern, kSize); }
static void by_send(void) { EXPECT(kSize, SYS_sendto, ends[1], (long)pattern, kSize); }
static void by_writev(void) {
    EXPECT(kSize, SYS_writev, ends[1], (long)pieces_of(pattern, (struct iovec[4]){{0}}), 4);
}

static void by_sendmsg(void) {
    const struct msghdr message = {.msg_iov = pieces_of(pattern, (struct iovec[4]){{0}}), .msg_iovlen = 4};
    EXPECT(kSize, SYS_sendmsg, ends[1], (long)&message);
}

static void by_sendfile(void) {
    off_t offset = 0;
    EXPECT(kSize, SYS_sendfile, ends[1], file, (long)&offset, kSize);
    wrong += offset != kSize;
}

static long by_reads(void) {
    long done = 0;
    for (long got = 0; done < kSize && (got = read(ends[0], received + done, kSize - done)) > 0;) done += got;
    return done;
}

static long by_recv(void) { return recv(ends[0], received, kSize, MSG_WAITALL); }

static long by_recvmsg(void) {
    struct msghdr message = {.msg_iov = pieces_of(received, (struct iovec[4]){{0}}), .msg_iovlen = 4};
    return recvmsg(ends[0], &message, MSG_WAITALL);
}

static long (*receive)(void);
static _Atomic long sent, taken;

static void* receive_all(void* unused) {
    for (long got = 0; (got = receive()) > 0; taken++) {
        wrong += got != kSize || memcmp(received, pattern, kSize) != 0;
        memset(received, 0, kSize);
    }
    return unused;
}

static void open_pipe(void) { MUST(pipe(ends) == 0); }
static void open_unix(void) { MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0); }

static void open_terminal(void) {
    struct termios raw = {0};
    cfmakeraw(&raw);
    MUST(openpty(&ends[0], &ends[1], NULL, &raw, NULL) == 0);
}

static void open_tcp(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0), buffer = 128 << 10;
    MUST(bind(listener, &address, size) == 0 && listen(listener, 1) == 0);
    MUST(getsockname(listener, &address, &size) == 0);
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &buffer, sizeof buffer);
    MUST(connect(ends[1], &address, size) == 0 && (ends[0] = accept(listener, NULL, NULL)) >= 0);
    close(listener);
}

static void report(const char* name) {
    printf("%s %ld\n", name, wrong);
    wrong = 0;
}

static void stream(const char* name, void (*open_ends)(void), void (*send_one)(void),
                   long (*receiver)(void)) {
    open_ends();
    receive = receiver;
    sent = taken = 0;
    pthread_t thread;
    pthread_create(&thread, NULL, receive_all, NULL);
    for (const double end = cpu_seconds() + kSecondsEach; cpu_seconds() < end; sent++) send_one();
    close(ends[1]);
    pthread_join(thread, NULL);
    close(ends[0]);
    wrong += sent != taken;
    report(name);
}

static void read_zeros(void) {
    memset(received, 1, kSize);
    EXPECT(kSize, SYS_readv, ends[0], (long)pieces_of(received, (struct iovec[4]){{0}}), 4);
    wrong += memchr(received, 1, kSize) != NULL;
}

static void read_random(void) { EXPECT(kSize, SYS_read, ends[1], (long)received, kSize); }
static void get_random(void) { EXPECT(kSize, SYS_getrandom, (long)received, kSize); }

static void copy_file(void) {
    off_t from = 0, to = 0;
    EXPECT(kSize, SYS_copy_file_range, file, (long)&from, ends[0], (long)&to, kSize);
    wrong += from != kSize || to != kSize;
}

// These are short by right, and would hang if they were completed.
static void stay_short(void) {
    EXPECT(100, SYS_write, ends[1], (long)pattern, 100);
    EXPECT(100, SYS_recvfrom, ends[0], (long)received, kSize, MSG_WAITALL);
}

static void fill_without_blocking(void) {
    const long room = fcntl(ends[1], F_GETPIPE_SZ);
    EXPECT(room, SYS_write, ends[1], (long)pattern, kSize);
    EXPECT(room, SYS_read, ends[0], (long)received, kSize);
}

static void repeat(const char* name, void (*step)(void)) {
    for (const double end = cpu_seconds() + kSecondsEach; cpu_seconds() < end;) step();
    report(name);
}

int main(void) {
    for (int i = 0; i < kSize; i++) pattern[i] = (char)(random() >> 8);
    file = memfd_create("pattern", 0);
    MUST(write(file, pattern, kSize) == kSize);
    grow_up();
    stream("write-pipe", open_pipe, by_write, by_reads);
    stream("writev-pipe", open_pipe, by_writev, by_reads);
    stream("write-terminal", open_terminal, by_write, by_reads);
    stream("write-unix", open_unix, by_write, by_recv);
    stream("sendmsg-unix", open_unix, by_sendmsg, by_recvmsg);
    stream("send-tcp", open_tcp, by_send, by_recvmsg);
    stream("sendfile-tcp", open_tcp, by_sendfile, by_recv);
    ends[0] = open("/dev/zero", O_RDONLY);
    ends[1] = open("/dev/urandom", O_RDONLY);
    repeat("zero", read_zeros);
    repeat("urandom", read_random);
    repeat("getrandom", get_random);
    ends[0] = memfd_create("copy", 0);
    repeat("copy", copy_file);
    MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    repeat("datagram", stay_short);
    MUST(pipe(ends) == 0 && fcntl(ends[1], F_SETFL, O_NONBLOCK) == 0);
    repeat("nonblocking", fill_without_blocking);
}
