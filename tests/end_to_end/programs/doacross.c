// Three threads take turns through `ordered depend`. Only the first iteration is slow.
#include <unistd.h>

__attribute__((noinline)) void work(int ms) { usleep(ms * 1000); }

int main(void) {
#pragma omp parallel for ordered(2) num_threads(3) schedule(static, 1)
    for (int i = 10; i < 16; i += 2) {
        for (int j = 0; j < 2; j++) {
#pragma omp ordered depend(sink : i - 2, j)
            work(i == 10 && j == 0 ? 200 : 1);
#pragma omp ordered depend(source)
        }
    }
}
