// case: Tail calls through the PLT reach a traced and an untraced library; the next call at the same depth is no callee.
// flags: -lcase -fno-builtin -Wl,-z,lazy
// library: yes
// calls: to_library=5 library_work=10 to_libc=5 sibling=10
// paths: main;to_library;library_work=5 main;library_work=5 main;to_libc=5 main;sibling=10
// also: bind-now ibt-plt no-plt stripped
#include "case.h"

#ifdef CASE_LIBRARY
FN long library_work(long x) { return sink += x; }
#else
long library_work(long x);
FN long to_library(long x) {
    sink += 1;
    return library_work(x + sink);
}
FN long to_libc(const char* text) {
    sink += 2;
    return a64l(text);
}
FN long sibling(void) { return sink += 3; }

int main(void) {
    long sum = 0;
    for (int i = 0; i < 5; i++) {
        sum += to_library(i);
        sum += sibling();
        sum += to_libc("z");
        sum += library_work(i);
        sum += sibling();
    }
    printf("%ld\n", sum);
}
#endif
