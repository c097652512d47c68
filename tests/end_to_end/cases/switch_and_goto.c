// case: Jump-table cases fall through into a return, and computed gotos land just before one.
// calls: classify=800 run_program=100
// also: stripped clang-stripped clang-Os
#include <stdio.h>
#define FN __attribute__((noinline, used))
static volatile int sink;

FN int classify(int kind, int x) {
    switch (kind) {
        case 0:
            x *= 7; /* fall through */
        case 1:
            x ^= 5; /* fall through */
        case 2:
            x += 3; /* fall through */
        case 3:
            x <<= 1; /* fall through */
        case 4:
            x -= 1; /* fall through */
        case 5:
            return x;
        case 6:
            return -x;
        default:
            return 0;
    }
}

FN int run_program(const unsigned char* op, int x) {
    static void* const labels[] = {&&add, &&twice, &&negate_and_stop, &&stop};
    goto* labels[*op++];
add:
    x += 1;
    goto* labels[*op++];
twice:
    x *= 2;
    goto* labels[*op++];
negate_and_stop:
    x = -x;
stop:
    return x;
}

int main(void) {
    long sum = 0;
    for (int i = 0; i < 800; i++) sum = sum * 3 % 1000003 + classify((i + sink) % 8, i);
    for (int i = 0; i < 100; i++) {
        const unsigned char program[] = {0, 1, i & 1, 2 + (i >> 1 & 1)};
        sum += run_program(program, i);
    }
    printf("%ld\n", sum);
    return 0;
}
