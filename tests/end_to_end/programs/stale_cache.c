// A quiet thread drops a cache at its third sweep, and the busy thread then crashes in a hot, tiny function.
// With an argument, the crash comes in a timed function that runs after the tiny ones.
#include "../cases/case.h"

#include <stdatomic.h>

enum { kLookups = 1500000 };

static long entry;
static long* volatile cache = &entry;
static atomic_long lookups, allowed;

FN long hash(long key) { return key * 31; }
FN void look_up(long key) {
    long value = hash(key);
    // Not at the first call after a pause, which Luge is likely to time.
    if (key % 1000 == 999) *cache += value;
}
FN void report(void) { sink = *cache; }

FN void heartbeat(void) { sink = 1; }
FN void free_entries(void) { sink = 2; }
FN void sweep(int for_good) {
    free_entries();
    if (for_good) cache = NULL;
}
FN void* janitor(void* unused) {
    for (int round = 1; round <= 3; round++) {
        allowed += kLookups;
        for (int beats = 0; lookups < allowed || beats < 50; beats++) {
            usleep(1000);
            heartbeat();
        }
        sweep(round == 3);
    }
    allowed += 1000;
    pause();
    return NULL;
}

int main(int argc, char** argv) {
    start_thread(janitor, NULL);
    for (long key = 0;; lookups = ++key) {
        while (key >= allowed) usleep(100);
        if (argc > 1 && key == 3 * kLookups) report();
        look_up(key);
    }
}
