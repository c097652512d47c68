// case: The user's own LD_PRELOAD library replaces a C library function, is traced, and is still there after exec.
// library: yes
// flags: -fno-builtin
// env: LD_PRELOAD={folder}/libcase.so
// calls: preloaded_answer=2
// paths: main;a64l;preloaded_answer=2
#include "case.h"

#ifdef CASE_LIBRARY
FN long preloaded_answer(void) { return sink + 4242; }
FN long a64l(const char* text) { return preloaded_answer() + 1; }
#else
int main(int argc, char** argv) {
    REQUIRE(a64l("z") == 4243);
    printf("%s\n", getenv("LD_PRELOAD"));
    fflush(stdout);
    if (argc == 1) execl(argv[0], argv[0], "again", NULL);
    return argc != 2;
}
#endif
