// case: Closes every descriptor above 2, reuses the low numbers for an empty pipe, works on, and checks that the pipe stayed empty.
// flags: -pthread
// calls: drop_descriptors=1 serve=60000
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#define FN __attribute__((noinline, used))
static volatile long served;

FN void drop_descriptors(void) {
    for (int fd = 3; fd < 1024; fd++) close(fd);
    syscall(SYS_close_range, 3u, ~0u, 0u);
}
FN void serve(void) { served++; }
static void* batch(void* arg) {
    for (int i = 0; i < 30000; i++) serve();
    return arg;
}

int main(void) {
    drop_descriptors();
    int ends[2], stray = -1;
    if (pipe2(ends, O_NONBLOCK)) return 1;
    for (int fd = 5; fd < 32; fd++) dup2(ends[1], fd);
    batch(0);
    pthread_t t;
    if (pthread_create(&t, 0, batch, 0)) return 1;
    pthread_join(t, 0);
    ioctl(ends[0], FIONREAD, &stray);
    printf("pipe=%d,%d next=%d stray bytes=%d served=%ld\n", ends[0], ends[1], dup(1), stray, served);
    return 0;
}
