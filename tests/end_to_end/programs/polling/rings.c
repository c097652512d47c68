// Submits a short timer to an io_uring and waits for it, and counts the calls that return before it has run out.
#include "stress.h"

#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static long early;
static int ring;
static unsigned submitted;
static struct io_uring_params layout;
static char* queues;
static struct io_uring_sqe* entry;

// On a thread that has not been seen in that call yet.
static void* use_ring(void* unused) {
    for (int round = 0; round < 50 && early == 0; round++, spin(20e-6)) {
        const struct __kernel_timespec time = {0, 1000};
        *entry = (struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (unsigned long)&time, .len = 1};
        *(volatile unsigned*)(queues + layout.sq_off.tail) = ++submitted;
        syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
        early += *(volatile unsigned*)(queues + layout.cq_off.tail) != submitted;
        *(volatile unsigned*)(queues + layout.cq_off.head) = submitted;
    }
    return unused;
}

int main(void) {
    grow_up();
    ring = syscall(SYS_io_uring_setup, 1, &layout);
    if (ring < 0) return 0;
    queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    entry = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    for (int round = 0; round < 40; round++) {
        pthread_t thread;
        MUST(pthread_create(&thread, NULL, use_ring, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
    printf("early %ld\n", early);
}
