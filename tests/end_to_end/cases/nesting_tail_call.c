// case: A function ends in a tail call; the callee nests under it, and the next call does not.
// calls: request=4 reply=4 afterwards=4
// paths: main;request;reply=4 main;afterwards=4
#include <stdio.h>
#define FN __attribute__((noinline, used))
static volatile int sink;

FN int reply(int x) {
    sink += x;
    return sink * 3;
}
FN int request(int x) {
    sink ^= x;
    return reply(x + sink);
}
FN void afterwards(void) { sink += 11; }

int main(void) {
    int sum = 0;
    for (int i = 0; i < 4; i++) {
        sum += request(i);
        afterwards();
    }
    printf("%d\n", sum);
    return 0;
}
