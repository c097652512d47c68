// case: After an exception leaves two frames, a callback runs deeper in the stack than they were; it is not their callee.
// calls: outer=5 thrower=5 compare=5
// paths: main;outer;thrower=5 main;compare=5
// also: static-libgcc static-libgcc-stripped
#include <cstdio>
#include <cstdlib>
#define FN extern "C" __attribute__((noinline, used))
static volatile int sink = 1;

FN void thrower() {
    if (sink) throw 7;
}
FN void outer() {
    thrower();
    sink = 2;
}
FN int compare(const void* a, const void* b) { return *(const int*)a - *(const int*)b; }

int main() {
    int caught = 0;
    for (int i = 0; i < 5; i++) {
        try {
            outer();
        } catch (int) {
            caught++;
        }
        int pair[2] = {sink + 1, sink};
        std::qsort(pair, 2, sizeof(int), compare);
        caught += pair[0] < pair[1];
    }
    std::printf("%d\n", caught);
}
