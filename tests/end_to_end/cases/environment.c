// case: Prints the environment as an early constructor, main and an exec child see it, and finds the auxiliary vector behind it.
// calls: show=4 early=2
// env: FIRST=1 EMPTY= ASAN_OPTIONS=verbosity=0
// also: asan no-rseq
#include "case.h"

#include <elf.h>
#include <sys/auxv.h>

FN void show(char** entry) {
    while (*entry) puts(*entry++);
}
FN __attribute__((constructor(101))) void early(int argc, char** argv, char** envp) { show(envp); }

int main(int argc, char** argv, char** envp) {
    show(environ);
    printf("envp follows argv: %d, and is environ: %d\n", envp == argv + argc + 1, envp == environ);

    while (*envp) envp++;
    for (Elf64_auxv_t* entry = (Elf64_auxv_t*)(envp + 1); entry->a_type != AT_NULL; entry++) {
        unsigned long type = entry->a_type;
        if (type == AT_PAGESZ || type == AT_PHDR || type == AT_ENTRY || type == AT_RANDOM) {
            printf("auxiliary %lu agrees: %d\n", type, entry->a_un.a_val == getauxval(type));
        }
    }
    fflush(stdout);
    if (argc == 1) execl(argv[0], argv[0], "again", NULL);
    return argc != 2;
}
