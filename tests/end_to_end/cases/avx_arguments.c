// case: Passes eight 256-bit vectors in registers to a local and a library function and checks every returned lane (needs AVX).
// flags: -mavx -lcase
// calls: local_blend=20000 lib_blend=20000
// library: yes
// needs: avx
#include <stdio.h>
#define FN __attribute__((noinline, used))
typedef double V __attribute__((vector_size(32)));
V lib_blend(V, V, V, V, V, V, V, V);

#ifdef CASE_LIBRARY
FN V lib_blend(V a, V b, V c, V d, V e, V f, V g, V h) { return a + b + c + d + e + f + g - h; }
#else
static volatile int sink;
FN V local_blend(V a, V b, V c, V d, V e, V f, V g, V h) {
    sink = 1;
    return a + b + c + d + e + f + g + h;
}

int main(void) {
    int bad_local = 0, bad_lib = 0;
    for (int i = 0; i < 20000; i++) {
        V x = {i, i + 1, i + 2, i + 3};
        V p = local_blend(x, x * 2, x * 3, x * 4, x * 5, x * 6, x * 7, x * 8);
        V q = lib_blend(x, x * 2, x * 3, x * 4, x * 5, x * 6, x * 7, x * 8);
        for (int lane = 0; lane < 4; lane++) {
            bad_local += p[lane] != 36.0 * (i + lane);
            bad_lib += q[lane] != 20.0 * (i + lane);
        }
    }
    printf("wrong lanes: local=%d library=%d\n", bad_local, bad_lib);
    return 0;
}
#endif
