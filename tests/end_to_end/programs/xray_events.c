// XRay's events, with their arguments in the places that trip XRay's own sleds up.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define FN __attribute__((noinline, xray_always_instrument))

FN void plain(void) { __xray_customevent("hello", 5); }
// The sled's first move destroys the pointer.
FN void pointer_first(const char* data) { __xray_typedevent(7, data, 3); }
// Its pushes land on the locals of a function that clang 14 takes for a leaf.
FN long leaf(long seed) {
    volatile long locals[4] = {seed, seed + 1, seed + 2, seed + 3};
    __xray_typedevent(9, "ab", 2);
    return locals[0] + locals[1] + locals[2] + locals[3];
}
FN double keeps_registers(double a, double b, long c, long d) {
    __xray_customevent("x", 1);
    return a * b + (double)(c - d);
}
FN void unreadable(const char* nowhere) { __xray_customevent(nowhere, 8); }
FN void large(const char* data) { __xray_customevent(data, 70000); }
#if __clang_major__ > 15 || !defined __OPTIMIZE__
FN void swapped(size_t size, const char* data) { __xray_customevent(data, size); }
#else
// clang 14 may crash on a size that is no constant.
FN void swapped(size_t size, const char* data) { __xray_customevent(data, 4); }
#endif

int __xray_set_customevent_handler(void (*handler)(void*, size_t));
int __xray_patch(void);
__attribute__((xray_never_instrument)) static void handle(void* data, size_t size) {
    printf("handled %.*s\n", (int)size, (char*)data);
}

int main(int argc, char** argv) {
    static char zeros[70000];
    if (argc > 1) {
        __xray_set_customevent_handler(handle);
        __xray_patch();
        plain();
        return 0;
    }
    plain();
    pointer_first("abc");
    printf("%ld %g\n", leaf(argc), keeps_registers(argc + 0.5, 4, argc + 9, argc));
    unreadable((const char*)(uintptr_t)(argc << 16));
    large(zeros);
    swapped(argc + 3, "wxyz");
}
