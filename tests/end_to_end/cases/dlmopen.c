// case: Loads one library into the main namespace and into a new one, where it has its own data and C library.
// library: yes
// calls: plugin_count=7
// paths: main;plugin_count=7
#include "case.h"

#include <dlfcn.h>

#ifdef CASE_LIBRARY
FN long plugin_count(const char* step) { return sink += atol(step); }
#else
int main(void) {
    void* libraries[] = {dlopen("./libcase.so", RTLD_NOW), dlmopen(LM_ID_NEWLM, "./libcase.so", RTLD_NOW)};
    REQUIRE(libraries[0] && libraries[1]);
    for (int i = 0; i < 7; i++) {
        printf("%ld\n", ((long (*)(const char*))dlsym(libraries[i & 1], "plugin_count"))("3"));
    }
    return dlclose(libraries[1]) || dlclose(libraries[0]);
}
#endif
