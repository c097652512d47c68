// Usage: tally FILE. Its threads make calls until it is killed, and count them in the shared file.
//
// Each thread has one slot there. A function counts itself first, so a trace may have one call more.
#include "../cases/case.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { kThreads = 4 };

struct Slot {
    volatile long tid, outer, inner, seldom, unused[4];
};

FN void inner(struct Slot* slot) { slot->inner++; }
FN void outer(struct Slot* slot) {
    slot->outer++;
    for (int i = 0; i < 3; i++) inner(slot);
    sink = 0;
}
FN void seldom(struct Slot* slot) {
    slot->seldom++;
    usleep(100);
    sink = 0;
}

static struct Slot* slots;

FN void* run(void* argument) {
    struct Slot* slot = argument;
    slot->tid = syscall(SYS_gettid);
    // From a thread that is all but idle to one that fills its ring.
    const int busy = 1 << 5 * (slot - slots);
    for (;;) {
        for (int i = 0; i < busy; i++) outer(slot);
        seldom(slot);
    }
}

int main(int argc, char** argv) {
    const size_t size = kThreads * sizeof *slots;
    int file = open(argv[1], O_RDWR | O_CREAT | O_TRUNC, 0600);
    REQUIRE(ftruncate(file, size) == 0);
    slots = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    printf("%d\n", getpid());
    fflush(stdout);
    for (int i = 1; i < kThreads; i++) start_thread(run, &slots[i]);
    run(slots);
}
