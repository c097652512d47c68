// case: Destructors run during unwinding, call functions, and throw and catch a second exception inside.
// calls: descend=20 release=20 inner_throw=20 note=20
// paths: main;descend;release;note=4 main;descend;descend;descend;descend;descend;release;note=4
// also: static-libgcc
#include <cstdio>
#include <exception>
#define FN extern "C" __attribute__((noinline, used))
static volatile int sink;

FN void inner_throw(int level) {
    if (level >= 0) throw 0.5 * level;
    sink = level;
}
FN void note(int level, double v) { std::printf(" %d:%.1f/%d", level, v, std::uncaught_exceptions()); }
FN void release(int level) {
    try {
        inner_throw(level);
    } catch (double v) {
        note(level, v);
    }
}
struct Guard {
    int level;
    __attribute__((always_inline)) ~Guard() { release(level); }
};
FN void descend(int level) {
    Guard g{level};
    if (level == 0) throw 41;
    if (level > 0) descend(level - 1);
    sink = level;
}

int main() {
    for (int round = 0; round < 4; round++) {
        try {
            descend(4);
        } catch (int v) {
            std::printf(" caught %d\n", v + round);
        }
    }
}
