// case: After each kind of longjmp a callback runs deeper in the stack than the frames that were left; it is not their callee.
// calls: outer=30 leave=30 compare=30
// paths: main;outer;leave=30 main;compare=30
// also: fortify clang-fortify stripped
#include "case.h"

#include <setjmp.h>

static sigjmp_buf back;

FN void leave(int kind) {
    if (kind == 0) longjmp(back, 1);
    if (kind == 1) _longjmp(back, 1);
    if (kind == 2) siglongjmp(back, 1);
}
FN void outer(int kind) {
    leave(kind);
    sink = -1;
}
FN int compare(const void* a, const void* b) {
    sink += 1;
    return *(const int*)a - *(const int*)b;
}

int main(void) {
    for (volatile int i = 0; i < 30; i++) {
        if (!sigsetjmp(back, i % 3 == 2)) outer(i % 3);
        int pair[2] = {2, 1};
        qsort(pair, 2, sizeof(int), compare);
    }
    printf("%ld\n", sink);
}
