// Each stage makes calls of one size. It prints the stages' times by its own clock, in nanoseconds.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define FN __attribute__((noipa))

static inline unsigned long mix(unsigned long value, int rounds) {
    for (int round = 0; round < rounds; round++) value = value * 6364136223846793005UL + 1 + (value >> 33);
    return value;
}

static volatile unsigned long sink;

// A stage of that many calls, each of so many rounds.
#define STAGE(name, calls, rounds)                                                   \
    FN unsigned long name##_call(unsigned long value) { return mix(value, rounds); } \
    FN void name(void) {                                                             \
        unsigned long value = sink;                                                  \
        for (long call = 0; call < (calls); call++) value = name##_call(value);      \
        sink = value;                                                                \
    }

STAGE(shortest, 100000000, 2)
STAGE(tiny, 20000000, 10)
STAGE(small, 2000000, 100)
STAGE(medium, 100000, 2000)
STAGE(large, 10, 20000000)

static int compare(const void* one, const void* other) {
    return (*(const int*)one > *(const int*)other) - (*(const int*)one < *(const int*)other);
}

FN void sorting(void) {
    enum { kValues = 2000000 };
    static int values[kValues];
    for (int index = 0; index < kValues; index++) values[index] = (int)mix(index, 3);
    qsort(values, kValues, sizeof *values, compare);
    sink = values[0];
}

static void measure(const char* name, void (*stage)(void)) {
    struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    stage();
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%s %ld\n", name, (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec);
}

int main(void) {
    measure("shortest", shortest);
    measure("tiny", tiny);
    measure("small", small);
    measure("medium", medium);
    measure("large", large);
    measure("sorting", sorting);
}
