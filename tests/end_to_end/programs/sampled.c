// Spends its time where probes cannot see: in a tiny function, an inlined one, and the C library.
#include "../cases/case.h"

#include <time.h>

static inline __attribute__((always_inline)) long churn(long value, int rounds) {
    for (int i = 0; i < rounds; i++) __asm__ volatile("imul %0, %0" : "+r"(value));
    return value;
}

FN long tiny(long value) {
    __asm__ volatile(".rept 40\n imul %0, %0\n .endr" : "+r"(value));
    return value;
}

FN void calls_tiny(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
        for (int i = 0; i < 50000; i++) sink = tiny(i);
}

FN void has_inlined(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;) sink = churn(sink, 1000000);
}

FN int compare(const void* a, const void* b) { return (churn(*(long*)a, 100) > 0) - (*(long*)b > 0); }

FN void* sorts(void* unused) {
    static long values[1000];
    for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
        qsort(values, 1000, sizeof(long), compare);
    return unused;
}

int main(void) {
    calls_tiny();
    has_inlined();
    pthread_join(start_thread(sorts, NULL), NULL);
}
