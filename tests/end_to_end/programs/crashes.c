/* Crashes in the way that its argument names, with no handler. */
#include <stdlib.h>
#include <string.h>

#define TRACED __attribute__((noipa))

struct Methods {
    int (*first)(void);
    int (*second)(void);
};

static volatile int sink;

TRACED int at_entry(const int* from) { return *from * 1000003 + 17; }
TRACED int at_exit(const int* from) { return sink * 1000003 + sink * 77 + *(const volatile int*)from; }
TRACED int in_call(const struct Methods* methods) { return methods->second() + 1; }
TRACED int in_jump(const struct Methods* methods) { return methods->second(); }
TRACED int overflow(int depth) { return depth < 0 ? 0 : overflow(depth + 1) ^ (sink + depth); }

TRACED int counted(const int* from) { return *from * 1000003 + sink; }

TRACED int caller(const char* way) {
    if (strcmp(way, "at_entry") == 0) sink = at_entry(NULL);
    if (strcmp(way, "at_exit") == 0) sink = at_exit(NULL);
    if (strcmp(way, "in_call") == 0) sink = in_call(NULL);
    if (strcmp(way, "in_jump") == 0) sink = in_jump(NULL);
    if (strcmp(way, "overflow") == 0) sink = overflow(0);
    for (int left = 20000000;; left--) sink = counted(left > 0 ? &left : NULL);
}

int main(int argc, char** argv) { return argc == 2 ? caller(argv[1]) + 1 : EXIT_FAILURE; }
