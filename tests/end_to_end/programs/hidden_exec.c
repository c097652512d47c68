// Usage: hidden_exec FIRST SECOND. Execs by generated code: the first program in a child, and then the second.
#include "../cases/case.h"

#include <sys/mman.h>
#include <sys/syscall.h>

int main(int argc, char** argv) {
    const unsigned char code[] = {0xb8, SYS_execve, 0, 0, 0, 0x0f, 0x05, 0xc3};  // mov, syscall, ret
    void* page =
        mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(page != MAP_FAILED);
    int (*generated)(char*, char**, char**) = memcpy(page, code, sizeof code);
    pid_t child = fork();
    if (child != 0) status_of(child);
    char* words[] = {argv[child == 0 ? 1 : 2], NULL};
    return generated(words[0], words, NULL);
}
