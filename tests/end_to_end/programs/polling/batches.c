// Makes calls that wait for a certain amount, which comes bit by bit, and counts those that return with less.
#include "stress.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pty.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum { kParts = 40, kLarge = 1 << 20 };
static const double kSecondsEach = 0.04;

static char pattern[kLarge], bytes[kLarge];
static _Atomic long wrong;
static int ends[2], turns[2];

static void repeat(const char* name, void (*step)(void)) {
    for (const double end = cpu_seconds() + kSecondsEach; cpu_seconds() < end;) step();
    printf("%s %ld\n", name, wrong);
    wrong = 0;
}

static void* drip(void* unused) {
    for (char turn = 0; read(turns[0], &turn, 1) == 1;)
        for (int i = 0; i < kParts; i++) wrong += write(ends[1], pattern + i, 1) != 1, sched_yield();
    return unused;
}

static void* drain(void* unused) {
    for (long done = 0, got = 0; (got = read(ends[0], bytes, kLarge - done)) > 0;
         done = (done + got) % kLarge)
        wrong += memcmp(bytes, pattern + done, got) != 0;
    return unused;
}

static void repeat_beside(void* (*peer)(void*), const char* name, void (*step)(void)) {
    pthread_t thread;
    MUST(pipe(turns) == 0 && pthread_create(&thread, NULL, peer, NULL) == 0);
    repeat(name, step);
    close(turns[1]);
    if (peer == drain) close(ends[1]);
    pthread_join(thread, NULL);
}

static void ask(void) { MUST(write(turns[1], "", 1) == 1); }

// Takes what is left after a wrong result, so that the next round starts clean.
static void check_bytes(long got) {
    wrong += got != kParts;
    for (got = got < 0 ? 0 : got; got < kParts;) got += read(ends[0], bytes + got, 1) == 1;
    wrong += memcmp(bytes, pattern, kParts) != 0;
    memset(bytes, 0, kParts);
}

static void read_least(void) { ask(), check_bytes(read(ends[0], bytes, 1000)); }

static void peek_at_all(void) {
    ask();
    wrong += recv(ends[0], bytes, kParts, MSG_WAITALL | MSG_PEEK) != kParts;
    check_bytes(recv(ends[0], bytes, kParts, MSG_WAITALL));
}

static void peek_at_least(void) {
    ask();
    wrong += recv(ends[0], bytes, 1000, MSG_PEEK) != kParts;
    // TCP would not wake a call that had taken a part.
    poll(&(struct pollfd){ends[0], POLLIN}, 1, -1);
    check_bytes(recv(ends[0], bytes, kParts, MSG_WAITALL));
}

static void* receive_with_room(void* flags) {
    char control[64];
    struct msghdr message = {NULL, 0, &(struct iovec){bytes, kParts}, 1, control, sizeof control};
    ask();
    check_bytes(recvmsg(ends[0], &message, (long)flags));
    wrong += message.msg_controllen != 0 || message.msg_flags != 0;
    return NULL;
}

static void receive_least_with_room(void) { receive_with_room(NULL); }

// A thread that has been seen in that call is left alone.
static void on_new_thread(void* (*work)(void*), void* argument) {
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, work, argument) == 0 && pthread_join(thread, NULL) == 0);
}

static void receive_all_with_room(void) { on_new_thread(receive_with_room, (void*)MSG_WAITALL); }

// The last byte brings a descriptor. A stop may leave that for the next call, but must not lose it.
static void* drip_descriptor(void* unused) {
    struct {
        struct cmsghdr header;
        int descriptor;
    } control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}, STDERR_FILENO};
    const struct msghdr last = {NULL, 0, &(struct iovec){pattern, 1}, 1, &control, sizeof control};
    for (char turn = 0; read(turns[0], &turn, 1) == 1; wrong += sendmsg(ends[1], &last, 0) != 1)
        for (int i = 1; i < kParts; i++) wrong += write(ends[1], pattern, 1) != 1, sched_yield();
    return unused;
}

static void* take_descriptor(void* unused) {
    int descriptors = 0;
    ask();
    for (long left = kParts; left > 0;) {
        struct cmsghdr control[4];
        struct msghdr message = {NULL, 0, &(struct iovec){bytes, left}, 1, control, sizeof control};
        left -= recvmsg(ends[0], &message, MSG_WAITALL);
        if (message.msg_controllen != 0) descriptors += close(*(int*)CMSG_DATA(control)) == 0;
    }
    wrong += descriptors != 1;
    return unused;
}

static void receive_descriptor(void) { on_new_thread(take_descriptor, NULL); }

static void receive_messages(void) {
    struct iovec parts[kParts];
    struct mmsghdr messages[kParts];
    for (int i = 0; i < kParts; i++) {
        parts[i] = (struct iovec){bytes + i, 1};
        messages[i] = (struct mmsghdr){{.msg_iov = parts + i, .msg_iovlen = 1}};
    }
    ask();
    check_bytes(recvmmsg(ends[0], messages, kParts, 0, NULL));
}

static void send_messages(void) {
    enum { kCount = 4, kEach = kLarge / kCount };
    struct iovec parts[kCount][2];
    struct mmsghdr messages[kCount];
    for (int i = 0; i < kCount; i++) {
        parts[i][0] = (struct iovec){pattern + i * kEach, kEach / 3};
        parts[i][1] = (struct iovec){pattern + i * kEach + kEach / 3, kEach - kEach / 3};
        messages[i] = (struct mmsghdr){{.msg_iov = parts[i], .msg_iovlen = 2}};
    }
    wrong += sendmmsg(ends[1], messages, kCount, 0) != kCount;
    for (int i = 0; i < kCount; i++) wrong += messages[i].msg_len != kEach;
}

static int between[2];

static void splice_to_socket(void) {
    MUST(write(between[1], pattern, kLarge) == kLarge);
    long done = splice(between[0], NULL, ends[1], NULL, 2 * kLarge, 0);
    wrong += done != kLarge;
    while (done < kLarge) done += splice(between[0], NULL, ends[1], NULL, kLarge, 0);
}

static aio_context_t context;

// One event is there at once, and the other when a byte has come.
static void get_events(void) {
    struct iocb polls[] = {{.aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = ends[0], .aio_buf = POLLOUT},
                           {.aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = ends[0], .aio_buf = POLLIN}};
    struct io_event events[2];
    MUST(syscall(SYS_io_submit, context, 2, (struct iocb*[]){polls, polls + 1}) == 2);
    ask();
    const long got = syscall(SYS_io_getevents, context, 2, 2, events, NULL);
    wrong += got != 2 || events[0].obj == events[1].obj;
    if (got == 1) syscall(SYS_io_getevents, context, 1, 1, events, NULL);
    check_bytes(recv(ends[0], bytes, kParts, MSG_WAITALL));
}

static int folder;
static long folder_bytes;

static long list_folder(void) {
    lseek(folder, 0, SEEK_SET);
    return getdents64(folder, bytes, kLarge);
}

static void list_again(void) { wrong += list_folder() != folder_bytes; }

static void open_pair(int type) { MUST(socketpair(AF_UNIX, type, 0, ends) == 0); }

static void open_tcp(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    MUST(bind(listener, &address, size) == 0 && listen(listener, 1) == 0);
    MUST(getsockname(listener, &address, &size) == 0);
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(ends[1], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    MUST(connect(ends[1], &address, size) == 0 && (ends[0] = accept(listener, NULL, NULL)) >= 0);
}

static void read_terminal(const char* name, int tenths) {
    struct termios raw = {0};
    cfmakeraw(&raw);
    raw.c_cc[VMIN] = kParts;
    raw.c_cc[VTIME] = tenths;
    MUST(openpty(&ends[1], &ends[0], NULL, &raw, NULL) == 0);
    repeat_beside(drip, name, read_least);
}

int main(void) {
    for (int i = 0; i < kLarge; i++) pattern[i] = (char)(random() >> 8);
    folder = open("/usr/bin", O_RDONLY);
    grow_up();
    for (long more = folder_bytes = list_folder(); (more = getdents64(folder, bytes, kLarge)) > 0;)
        folder_bytes += more;
    repeat("getdents", list_again);

    read_terminal("terminal", 0);
    read_terminal("timed-terminal", 255);
    open_pair(SOCK_STREAM);
    MUST(setsockopt(ends[0], SOL_SOCKET, SO_RCVLOWAT, &(int){kParts}, sizeof(int)) == 0);
    repeat_beside(drip, "low-water", read_least);
    open_tcp();
    repeat_beside(drip, "peek", peek_at_all);
    MUST(setsockopt(ends[0], SOL_SOCKET, SO_RCVLOWAT, &(int){kParts}, sizeof(int)) == 0);
    repeat_beside(drip, "peek-low-water", peek_at_least);
    open_pair(SOCK_STREAM);
    repeat_beside(drip, "control", receive_all_with_room);
    repeat_beside(drip_descriptor, "descriptor", receive_descriptor);
    open_pair(SOCK_DGRAM);
    repeat_beside(drip, "recvmmsg", receive_messages);
    open_pair(SOCK_STREAM);
    if (syscall(SYS_io_setup, 2, &context) == 0) repeat_beside(drip, "io_getevents", get_events);
    open_pair(SOCK_STREAM);
    repeat_beside(drain, "sendmmsg", send_messages);
    open_pair(SOCK_STREAM);
    MUST(pipe(between) == 0);
    if (fcntl(between[0], F_SETPIPE_SZ, kLarge) == kLarge) repeat_beside(drain, "splice", splice_to_socket);
    open_pair(SOCK_STREAM);
    MUST(setsockopt(ends[0], SOL_SOCKET, SO_RCVLOWAT, &(int){kParts}, sizeof(int)) == 0);
    repeat_beside(drip, "control-low-water", receive_least_with_room);
}
