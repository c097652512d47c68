// case: Throws through four frames, rethrows with `throw;`, stores the exception and raises it again later.
// calls: origin=30 relay=30 annotate=30 capture=30 replay=20 settled=30
// paths: main;capture;annotate;relay;origin=30 main;replay=20 main;settled=30
// also: static-libgcc static-libgcc-stripped
#include <cstdio>
#include <exception>
#define FN extern "C" __attribute__((noinline, used))
struct Fault {
    int code, hops;
};
static volatile int sink;

FN void origin(int i) {
    if (i % 3) throw Fault{i, 0};
    sink = i;
}
FN void relay(int i) {
    origin(i);
    sink = -i;
}
FN void annotate(int i) {
    try {
        relay(i);
    } catch (Fault& f) {
        f.hops++;
        throw;
    }
    sink = 0;
}
FN void capture(int i, std::exception_ptr* out) {
    try {
        annotate(i);
    } catch (...) {
        *out = std::current_exception();
    }
}
FN void replay(std::exception_ptr* p) { std::rethrow_exception(*p); }
FN void settled(int i) { sink = i + 1; }

int main() {
    int codes = 0, hops = 0;
    for (int i = 0; i < 30; i++) {
        std::exception_ptr p;
        capture(i, &p);
        try {
            if (p) replay(&p);
        } catch (const Fault& f) {
            codes += f.code;
            hops += f.hops;
        }
        settled(i);
    }
    std::printf("codes=%d hops=%d\n", codes, hops);
}
