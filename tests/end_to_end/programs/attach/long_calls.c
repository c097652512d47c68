/* Makes system calls that any stop of ptrace's would end early, each in a thread or a child process of its own.
   It has no signal handler, unless its second argument is `handler`. With `timeouts`, the calls wait out 3 s.
   Otherwise a line of input lets them finish. Then it prints how each has ended. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))

enum { kLarge = 3 << 20, kMostCalls = 40 };

struct call {
    const char* name;
    long (*make)(struct call*);
    void (*release)(struct call*);
    int own, peer;
    pthread_t thread;
    volatile int pid, tid;
    long result, milliseconds;
    int error;
    unsigned long checksum;
};

static struct call* calls;
static int count, semaphores;
static struct timespec limit = {3600};
static char text[kLarge];

static unsigned long checksum(unsigned long sum, const char* bytes, long size) {
    for (long i = 0; i < size; i++) sum = sum * 31 + bytes[i];
    return sum;
}

static void set_limit(int socket, int option) {
    setsockopt(socket, SOL_SOCKET, option, &(struct timeval){limit.tv_sec}, sizeof(struct timeval));
}

TRACED static long timed_read(struct call* c) {
    set_limit(c->own, SO_RCVTIMEO);
    return read(c->own, &c->checksum, 1);
}

TRACED static long timed_send(struct call* c) {
    set_limit(c->own, SO_SNDTIMEO);
    while (send(c->own, text, 1, MSG_DONTWAIT) == 1) {
    }
    return send(c->own, text, 1, 0);
}

TRACED static long timed_accept(struct call* c) {
    set_limit(c->own, SO_RCVTIMEO);
    return accept(c->own, NULL, NULL) < 0 ? -1 : 0;
}

/* The kernel leaves the arguments in their registers, and code may count on that. */
TRACED static long timed_epoll(struct call* c) {
    struct epoll_event event = {EPOLLIN};
    const int set = epoll_create1(0);
    epoll_ctl(set, EPOLL_CTL_ADD, c->own, &event);
    register long milliseconds asm("r10") = limit.tv_sec * 1000;
    long result = SYS_epoll_wait;
    asm volatile("syscall"
                 : "+a"(result), "+r"(milliseconds)
                 : "D"(set), "S"(&event), "d"(1)
                 : "rcx", "r11", "memory");
    c->checksum = milliseconds;
    errno = -result;
    return result < 0 ? -1 : result;
}

TRACED static long timed_signal(struct call* c) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return sigtimedwait(&signals, NULL, &limit);
}

TRACED static long timed_semaphore(struct call* c) {
    return semtimedop(semaphores, &(struct sembuf){0, -1}, 1, &limit);
}

TRACED static long timed_poll(struct call* c) {
    return poll(&(struct pollfd){c->own, POLLIN}, 1, limit.tv_sec * 1000);
}
TRACED static long timed_sleep(struct call* c) { return nanosleep(&limit, NULL); }
TRACED static long large_write(struct call* c) { return write(c->own, text, kLarge); }

TRACED static long large_writev(struct call* c) {
    return writev(c->own, (struct iovec[]){{text, 100}, {text + 100, kLarge - 200}, {text, 100}}, 3);
}

TRACED static long large_sendfile(struct call* c) {
    const int file = memfd_create("text", 0);
    return pwrite(file, text, kLarge, 0) == kLarge ? sendfile(c->own, file, NULL, kLarge) : -1;
}

static long receive(struct call* c, int flags) {
    set_limit(c->own, SO_RCVTIMEO);
    char bytes[2] = {0};
    if (write(c->peer, "a", 1) != 1) return -1;
    const long result = recv(c->own, bytes, 2, flags);
    c->checksum = checksum(0, bytes, 2);
    return result;
}

TRACED static long receive_all(struct call* c) { return receive(c, MSG_WAITALL); }
TRACED static long peek_at_all(struct call* c) { return receive(c, MSG_WAITALL | MSG_PEEK); }

static long read_two(struct call* c) {
    char bytes[8] = {0};
    if (write(c->peer, "a", 1) != 1) return -1;
    const long result = read(c->own, bytes, sizeof bytes);
    c->checksum = checksum(0, bytes, sizeof bytes);
    return result;
}

TRACED static long low_water(struct call* c) {
    set_limit(c->own, SO_RCVTIMEO);
    setsockopt(c->own, SOL_SOCKET, SO_RCVLOWAT, &(int){2}, sizeof(int));
    return read_two(c);
}

TRACED static long peek_at_low_water(struct call* c) {
    setsockopt(c->own, SOL_SOCKET, SO_RCVLOWAT, &(int){2}, sizeof(int));
    return receive(c, MSG_PEEK);
}

/* The checksum has the bytes, the flags and the kinds of the control messages. */
static long receive_with_control(struct call* c, int flags) {
    char bytes[4] = {0}, control[256];
    struct iovec parts[] = {{bytes, 2}, {bytes + 2, 2}};
    struct msghdr message = {NULL, 0, parts, 2, control, sizeof control};
    if (write(c->peer, "a", 1) != 1) return -1;
    const long result = recvmsg(c->own, &message, flags);
    c->checksum = checksum(message.msg_flags, bytes, sizeof bytes);
    for (struct cmsghdr* each = CMSG_FIRSTHDR(&message); each != NULL; each = CMSG_NXTHDR(&message, each))
        c->checksum = c->checksum * 31 + each->cmsg_type * 100 + each->cmsg_len;
    return result;
}

TRACED static long all_with_control(struct call* c) { return receive_with_control(c, MSG_WAITALL); }

TRACED static long all_with_credentials(struct call* c) {
    setsockopt(c->own, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    return all_with_control(c);
}

TRACED static long all_with_queue_size(struct call* c) {
    setsockopt(c->own, IPPROTO_TCP, TCP_INQ, &(int){1}, sizeof(int));
    return all_with_control(c);
}

TRACED static long low_water_with_control(struct call* c) {
    setsockopt(c->own, SOL_SOCKET, SO_RCVLOWAT, &(int){3}, sizeof(int));
    return receive_with_control(c, 0);
}

TRACED static long read_terminal(struct call* c) { return read_two(c); }

TRACED static long large_splice(struct call* c) {
    int ends[2];
    if (pipe(ends) != 0) return -1;
    fcntl(ends[0], F_SETPIPE_SZ, 1 << 20);
    const long size = write(ends[1], text, fcntl(ends[0], F_GETPIPE_SZ));
    setsockopt(c->own, SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int));
    return size - splice(ends[0], NULL, c->own, NULL, kLarge, 0);
}

TRACED static long large_messages(struct call* c) {
    struct iovec parts[] = {{text, 100}, {text + 100, kLarge / 2}, {text, 200}, {text, kLarge}};
    struct mmsghdr messages[] = {{{.msg_iov = parts, .msg_iovlen = 1}},
                                 {{.msg_iov = parts + 1, .msg_iovlen = 2}},
                                 {{.msg_iov = parts + 3, .msg_iovlen = 1}}};
    const long count = sendmmsg(c->own, messages, 3, 0);
    return count + messages[0].msg_len + 3L * messages[1].msg_len + 7L * messages[2].msg_len;
}

static void* write_late(void* call) {
    usleep(2900000);
    return (void*)write(((struct call*)call)->peer, "a", 1);
}

/* A part comes just before the time is up. Whether it is in time does not matter. */
TRACED static long receive_late(struct call* c) {
    pthread_t writer;
    char bytes[2];
    set_limit(c->own, SO_RCVTIMEO);
    pthread_create(&writer, NULL, write_late, c);
    return recv(c->own, bytes, 2, MSG_WAITALL) < 0 && errno != EAGAIN ? -1 : 0;
}

TRACED static long two_messages(struct call* c) {
    char bytes[2] = {0};
    struct iovec parts[] = {{bytes, 1}, {bytes + 1, 1}};
    struct mmsghdr messages[] = {{{.msg_iov = parts, .msg_iovlen = 1}},
                                 {{.msg_iov = parts + 1, .msg_iovlen = 1}}};
    if (write(c->peer, "a", 1) != 1) return -1;
    const long result = recvmmsg(c->own, messages, 2, 0, NULL);
    c->checksum = checksum(0, bytes, 2);
    return result;
}

TRACED static long two_events(struct call* c) {
    aio_context_t context = 0;
    struct iocb polls[] = {{.aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = c->own, .aio_buf = POLLOUT},
                           {.aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = c->own, .aio_buf = POLLIN}};
    struct io_event events[2];
    if (syscall(SYS_io_setup, 2, &context) != 0) return -1;
    if (syscall(SYS_io_submit, context, 2, (struct iocb*[]){polls, polls + 1}) != 2) return -1;
    return syscall(SYS_io_getevents, context, 2, 2, events, &limit);
}

/* Submits a poll and waits for it. The checksum is the number of completions. */
TRACED static long ring(struct call* c) {
    struct io_uring_params layout = {0};
    const int ring = syscall(SYS_io_uring_setup, 1, &layout);
    if (ring < 0) return -1;
    char* queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe* entry = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    *entry = (struct io_uring_sqe){.opcode = IORING_OP_POLL_ADD, .fd = c->own, .poll_events = POLLIN};
    *(unsigned*)(queues + layout.sq_off.tail) = 1;
    struct io_uring_getevents_arg wait = {.ts = (unsigned long)&limit};
    const long result = syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG,
                                &wait, sizeof wait);
    c->checksum = *(unsigned*)(queues + layout.cq_off.tail);
    return result;
}

static void give_byte(struct call* c) { send(c->peer, "b", 1, 0); }
static void give_key(struct call* c) {
    if (write(c->peer, "b", 1) != 1) exit(2);
}
static void give_three(struct call* c) { send(c->peer, "bcd", 3, 0); }

/* A descriptor ends the call, though more bytes follow. */
static void give_descriptor(struct call* c) {
    struct {
        struct cmsghdr header;
        int descriptor;
    } control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}, STDIN_FILENO};
    sendmsg(c->peer, &(struct msghdr){NULL, 0, &(struct iovec){"b", 1}, 1, &control, sizeof control}, 0);
    send(c->peer, "cd", 2, MSG_NOSIGNAL);
}

static void give_signal(struct call* c) { tgkill(c->pid, c->tid, SIGUSR1); }
static void give_semaphore(struct call* c) { semop(semaphores, &(struct sembuf){0, 1}, 1); }

static void give_room(struct call* c) {
    char byte;
    while (recv(c->peer, &byte, 1, MSG_DONTWAIT) == 1) {
    }
}

static void take_all(struct call* c) {
    char bytes[65536];
    for (long got; (got = read(c->peer, bytes, sizeof bytes)) > 0;)
        c->checksum = checksum(c->checksum, bytes, got);
}

static int connected_to(int listener) {
    struct sockaddr_in address;
    socklen_t size = sizeof address;
    const int client = socket(AF_INET, SOCK_STREAM, 0);
    getsockname(listener, (struct sockaddr*)&address, &size);
    if (connect(client, (struct sockaddr*)&address, size) != 0) exit(2);
    return client;
}

static void give_client(struct call* c) { connected_to(c->own); }

enum ends { kPipe, kStream, kDatagrams, kListener, kTcp, kTerminal };

static void open_ends(struct call* c, enum ends kind) {
    int ends[2] = {-1, -1};
    if (kind == kPipe && pipe(ends) != 0) exit(2);
    if (kind == kStream || kind == kDatagrams)
        socketpair(AF_UNIX, kind == kStream ? SOCK_STREAM : SOCK_DGRAM, 0, ends);
    const struct termios two_keys = {.c_cflag = CS8 | CREAD, .c_cc[VMIN] = 2};
    if (kind == kTerminal && openpty(&ends[0], &ends[1], NULL, &two_keys, NULL) != 0) exit(2);
    if (kind == kListener || kind == kTcp) {
        const struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
        ends[1] = socket(AF_INET, SOCK_STREAM, 0);
        if (bind(ends[1], (struct sockaddr*)&address, sizeof address) != 0 || listen(ends[1], 1) != 0)
            exit(2);
    }
    if (kind == kTcp) {
        ends[0] = connected_to(ends[1]);
        ends[1] = accept(ends[1], NULL, NULL);
    }
    c->peer = ends[0];
    c->own = ends[1];
}

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

TRACED static void* run(void* call) {
    struct call* c = call;
    const long start = now();
    c->pid = getpid();
    c->tid = gettid();
    c->result = c->make(c);
    c->error = c->result < 0 ? errno : 0;
    c->milliseconds = now() - start;
    close(c->own);
    return NULL;
}

static int sleeps_or_has_ended(struct call* c) {
    char path[64], state = 'Z';
    if (c->tid == 0) return 0;
    snprintf(path, sizeof path, "/proc/%d/stat", c->tid);
    FILE* file = fopen(path, "r");
    if (file == NULL) return 1;
    const int found = fscanf(file, "%*d %*s %c", &state);
    fclose(file);
    return found != 1 || state == 'S' || state == 'Z';
}

static int forks;

static void start(const char* name, long (*make)(struct call*), enum ends kind,
                  void (*release)(struct call*)) {
    struct call* c = &calls[count++];
    *c = (struct call){name, make, release};
    open_ends(c, kind);
    if (!forks) {
        pthread_create(&c->thread, NULL, run, c);
    } else if (fork() == 0) {
        run(c);
        _exit(0);
    } else if (release == take_all) {
        close(c->own);
    }
    while (!sleeps_or_has_ended(c)) usleep(1000);
}

static void nothing(int number) {}

int main(int argc, char** argv) {
    const int times_out = strcmp(argv[2], "timeouts") == 0, has_handler = strcmp(argv[2], "handler") == 0;
    forks = strcmp(argv[1], "processes") == 0;
    calls = mmap(NULL, kMostCalls * sizeof *calls, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    semaphores = semget(IPC_PRIVATE, 1, 0600);
    for (long i = 0; i < kLarge; i++) text[i] = i % 251;
    if (times_out) limit.tv_sec = 3;
    if (has_handler) signal(SIGUSR2, nothing); /* with SA_RESTART */

#define START(make, kind, release) start(#make, make, kind, release)
    START(timed_read, kStream, give_byte);
    START(timed_send, kStream, give_room);
    START(timed_accept, kListener, give_client);
    START(timed_epoll, kStream, give_byte);
    START(timed_signal, kStream, give_signal);
    START(timed_semaphore, kStream, give_semaphore);
    START(timed_poll, kStream, give_byte);
    START(two_events, kStream, give_byte);
    START(ring, kStream, give_byte);
    if (times_out || has_handler) {
        START(timed_sleep, kStream, NULL);
    } else {
        START(large_writev, kStream, take_all);
        START(large_sendfile, kStream, take_all);
        START(peek_at_all, kTcp, give_byte);
        START(peek_at_low_water, kTcp, give_byte);
        START(all_with_control, kStream, give_descriptor);
        if (!forks) START(all_with_credentials, kStream, give_three);
        START(all_with_queue_size, kTcp, give_three);
        START(low_water_with_control, kStream, give_descriptor);
        START(two_messages, kDatagrams, give_byte);
        START(read_terminal, kTerminal, give_key);
        START(large_messages, kStream, take_all);
    }
    if (times_out) START(receive_late, kStream, NULL);
    START(low_water, kStream, give_byte);
    if (!times_out) START(large_write, kPipe, take_all);
    if (!times_out) START(large_splice, kStream, take_all);
    START(receive_all, kStream, give_byte);
    puts("ready");
    fflush(stdout);

    if (!times_out) getchar();
    for (struct call* c = calls; c < calls + count; c++) {
        /* A signal that comes before a call has been taken up again does not end it. */
        while (has_handler && !sleeps_or_has_ended(c)) usleep(1000);
        if (has_handler) tgkill(c->pid, c->tid, SIGUSR2);
        if (!has_handler && !times_out) c->release(c);
        if (forks ? waitpid(c->pid, NULL, 0) != c->pid : pthread_join(c->thread, NULL) != 0) return 2;
    }
    semctl(semaphores, 0, IPC_RMID);
    for (struct call* c = calls; c < calls + count; c++)
        printf("%s %ld %d %lu %ld\n", c->name, c->result, c->error, c->checksum, c->milliseconds);
    return 0;
}
