// case: Finds a plug-in by its bare name through the program's $ORIGIN run path, and by a path that starts with $ORIGIN.
// calls: try_open=2 plugin_answer=2
// library: yes
#include <dlfcn.h>
#include <stdio.h>
#define FN __attribute__((noinline, used))

#ifdef CASE_LIBRARY
FN int plugin_answer(int x) { return x * 6; }
#else
FN int try_open(const char* name, int x) {
    void* lib = dlopen(name, RTLD_NOW);
    if (!lib) {
        printf("%s: not found\n", name);
        return 1;
    }
    int (*answer)(int) = (int (*)(int))dlsym(lib, "plugin_answer");
    printf("%s: %d\n", name, answer(x));
    return dlclose(lib);
}

int main(void) {
    int failures = try_open("libcase.so", 7);
    failures += try_open("$ORIGIN/libcase.so", 8);
    return failures;
}
#endif
