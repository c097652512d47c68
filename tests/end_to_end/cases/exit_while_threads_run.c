// case: Returns from main while three threads are in a loop of short calls.
// flags: -pthread
// calls: worker=3 spin=3
// paths: worker;spin=3
#include "case.h"

static int spinning;

FN void step(void) { sink += 1; }
FN void spin(void) {
    __atomic_add_fetch(&spinning, 1, __ATOMIC_SEQ_CST);
    for (;;) step();
}
FN void* worker(void* unused) {
    spin();
    return NULL;
}

int main(void) {
    for (int i = 0; i < 3; i++) start_thread(worker, NULL);
    while (__atomic_load_n(&spinning, __ATOMIC_SEQ_CST) < 3) usleep(100);
    puts("leaving");
}
