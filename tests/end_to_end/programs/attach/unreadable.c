/* Has a thread wait for more than the one byte that it has, where only the process itself can tell for how much and
   how long. After a line of input it prints the call's result. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

static int own, peer, is_socket;

static void* receive(void* unused) {
    char bytes[8];
    return (void*)(is_socket ? recv(own, bytes, sizeof bytes, MSG_WAITALL) : read(own, bytes, sizeof bytes));
}

/* /dev/tty tells as little from outside as a serial port does. */
static int open_terminal(int tenths) {
    const struct termios three_keys = {.c_cflag = CS8 | CREAD, .c_cc[VMIN] = 3, .c_cc[VTIME] = tenths};
    signal(SIGHUP, SIG_IGN);
    if (openpty(&peer, &own, NULL, &three_keys, NULL) != 0 || ioctl(own, TIOCSCTTY, 0) != 0) return -1;
    return open("/dev/tty", O_RDONLY);
}

static int open_socket(void) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return -1;
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){1, 500000}, sizeof(struct timeval));
    peer = ends[1];
    return ends[0];
}

int main(int argc, char** argv) {
    const int is_timed = strncmp(argv[1], "timed", 5) == 0;
    is_socket = strcmp(argv[1], "timed_socket") == 0;
    if (getsid(0) != getpid() && setsid() < 0) return 2;
    own = is_socket ? open_socket() : open_terminal(is_timed ? 15 : 0);
    pthread_t thread;
    if (own < 0 || write(peer, "a", 1) != 1 || pthread_create(&thread, NULL, receive, NULL) != 0) return 2;
    for (int left = 1; usleep(10000), left > 0;) ioctl(own, FIONREAD, &left);
    puts("ready");
    fflush(stdout);
    getchar();
    if (!is_timed && write(peer, "bc", 2) != 2) return 2;
    void* result;
    pthread_join(thread, &result);
    printf("%ld\n", (long)result);
}
