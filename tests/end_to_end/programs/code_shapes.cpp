// Calls through pointers, as tail calls and otherwise; a table of jumps; an exception; and a deep recursion.
#include <cstdio>

#define FN extern "C" __attribute__((noinline))

volatile int sum;

FN int leaf(int x) {
    if (x == 13) throw x;
    return sum += x;
}
int (*volatile hook)(int) = leaf;
FN int forward(int x) { return hook(x); }
FN int twice(int x) { return hook(x % 2) + hook(0); }

FN int pick(int x) {
    switch (x % 7) {
        case 0:
            sum += 3;
            break;
        case 1:
            sum *= 3;
            break;
        case 2:
            sum ^= 9;
            break;
        case 3:
            sum -= 11;
            break;
        case 4:
            sum |= 64;
            break;
        case 5:
            sum &= 255;
            break;
        default:
            sum >>= 1;
    }
    return sum & 7;
}

FN int descend(int depth) {
    volatile char room[400] = {};
    return depth > 0 ? descend(depth - 1) + room[depth % 400] + 1 : room[0];
}

int main(int argc, char**) {
    const int rounds = argc > 1 ? 300000 : 1;
    int caught = 0;
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < (round == 0 ? 14 : 13); i++) try {
                const int picked = pick(i);
                sum = (picked + twice(i)) & 0xffff;
                forward(i);
            } catch (int) {
                caught++;
            }
    }
    std::printf("%d %d %d\n", sum, caught, descend(argc > 1 ? 8000 : 2));
}
