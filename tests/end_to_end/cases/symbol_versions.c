// case: Calls the old and the new version of a library's symbol, and of the C library's realpath, which differ.
// flags: -lcase
// library: yes
// library-flags: -Wl,--version-script={cases}/symbol_versions.map
// calls: old_work=2 new_work=1
// paths: main;*;old_work=2 main;*;new_work=1
#include "case.h"

#include <dlfcn.h>

#ifdef CASE_LIBRARY
FN long old_work(void) { return sink + 100; }
FN long new_work(void) { return sink + 200; }
FN long answer_1(void) { return old_work() + 1; }
FN long answer_2(void) { return new_work() + 2; }
__asm__(".symver answer_1, answer@CASE_1\n.symver answer_2, answer@@CASE_2");
#else
long answer(void), old_answer(void);
char* old_realpath(const char*, char*);
__asm__(".symver old_answer, answer@CASE_1\n.symver old_realpath, realpath@GLIBC_2.2.5");

int main(void) {
    long (*looked_up)(void) = dlvsym(RTLD_DEFAULT, "answer", "CASE_1");
    printf("%ld %ld %ld\n", answer(), old_answer(), looked_up());
    printf("allocates: new=%d old=%d\n", realpath("/", NULL) != NULL, old_realpath("/", NULL) != NULL);
}
#endif
