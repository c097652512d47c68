// case: Leaves recursions by longjmp to an inner or an outer buffer, the outer one being a copy of the saved original.
// calls: attempt=40 dive=240 landed_inner=20 landed_outer=20
// paths: main;attempt;landed_inner=20 main;landed_outer=20
// also: fortify clang-fortify
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#define FN __attribute__((noinline, used))
static jmp_buf inner, outer, outer_copy;
static volatile int sink, inner_hits, outer_hits;

FN void dive(int depth, int far) {
    if (depth == 0) longjmp(far ? outer_copy : inner, 1);
    if (depth > 0) dive(depth - 1, far);
    sink = depth;
}
FN void landed_inner(void) { inner_hits++; }
FN void landed_outer(void) { outer_hits++; }
FN void attempt(int far) {
    if (setjmp(inner) == 0)
        dive(5, far);
    else
        landed_inner();
    sink = far;
}

int main(void) {
    for (volatile int i = 0; i < 40; i++) {
        if (setjmp(outer) == 0) {
            memcpy(outer_copy, outer, sizeof outer);
            attempt(i & 1);
        } else
            landed_outer();
    }
    printf("inner=%d outer=%d\n", inner_hits, outer_hits);
    return 0;
}
