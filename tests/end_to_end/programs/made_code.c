// Usage: made_code LINE. Runs a loop that it has made, for half a second of CPU time. Then it writes its perf
// map, with its address for the LINE's %lx, and prints its id.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

int main(int count, char** words) {
    // again: dec %rdi; jnz again; ret
    static const unsigned char loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
    void* code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof loop);
    while (clock() < CLOCKS_PER_SEC / 2) ((void (*)(long))code)(10000000);

    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE* map = fopen(path, "w");
    fprintf(map, words[1], (unsigned long)code);
    fclose(map);
    printf("%d\n", getpid());
}
