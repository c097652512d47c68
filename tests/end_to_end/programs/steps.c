// Usage: steps COUNT. Calls a tiny function that many times.
#include "../cases/case.h"

FN void step(void) {
    for (int i = 0; i < 200; i++) sink = i;
}

int main(int argc, char** argv) {
    for (long count = atol(argv[argc - 1]); count > 0; count--) step();
}
