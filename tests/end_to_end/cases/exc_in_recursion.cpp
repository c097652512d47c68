// case: An exception is caught halfway up a recursion, so only some frames of one function end.
// calls: descend=60 caught_here=10 afterwards=10
// paths: main;descend;descend;descend;caught_here=10 main;afterwards=10
// also: static-libgcc-stripped
#include "case.h"

FN void caught_here() { sink += 1; }
FN void afterwards() { sink += 2; }
FN void descend(int depth) {
    if (depth == 6) throw depth;
    if (depth == 3) {
        try {
            descend(depth + 1);
        } catch (int) {
            caught_here();
        }
    } else {
        descend(depth + 1);
    }
    sink += depth;
}

int main() {
    for (int i = 0; i < 10; i++) {
        descend(1);
        afterwards();
    }
    printf("%ld\n", sink);
}
