// case: One indirect jump is a tail call to a traced function or to an untraced one; the next call is no callee of either.
// calls: forward=20 traced=20
// paths: main;forward;traced=10 main;traced=10 main;forward=20
// also: stripped
#include "case.h"

FN long traced(const char* text) { return sink += text[0]; }
FN long forward(long (*target)(const char*)) {
    sink += 1;
    return target("12");
}
static long (*volatile targets[])(const char*) = {traced, a64l};

int main(void) {
    long sum = 0;
    for (int i = 0; i < 10; i++) {
        sum += forward(targets[0]);
        sum += forward(targets[1]);
        sum += traced("x");
    }
    printf("%ld\n", sum);
}
