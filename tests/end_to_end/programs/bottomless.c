// Overflows its stack; or, with an argument, crashes while it holds memory that takes long to free.
#include "../cases/case.h"

#include <sys/mman.h>

FN void descend(void) {
    if (sink == 0) descend();
    sink++;
}

FN void crash(void) { *(volatile int*)sink = 1; }

int main(int argc, char** argv) {
    if (argc == 1) descend();
    const size_t size = (size_t)600 << 20;
    char* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    memset(memory, 1, size);
    crash();
    return argv == NULL;
}
