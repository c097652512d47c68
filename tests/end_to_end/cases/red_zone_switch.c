// case: A frameless function keeps locals below the stack pointer across a jump table's indirect jump.
// calls: pick=700
#include <stdio.h>
#define FN __attribute__((noinline, used))

FN long pick(int kind, long x) {
    volatile long kept[6] = {x, x + 1, x + 2, x + 3, x + 4, x + 5};
    switch (kind) {
        case 0:
            return kept[0] * 3;
        case 1:
            return kept[1] ^ kept[5];
        case 2:
            return kept[2] + kept[4];
        case 3:
            return kept[3] - 9;
        case 4:
            return kept[4] << 2;
        case 5:
            return kept[5] * kept[3];
        default:
            return 1;
    }
}

int main(void) {
    long sum = 0;
    for (int i = 0; i < 700; i++) sum += pick(i % 7, i);
    printf("%ld\n", sum);
    return 0;
}
