// case: Two libraries of one size are loaded and unloaded in turn, so each gets the address that the other had.
// library: yes
// second-library: yes
// calls: use=6 first_work=60000 second_work=60000 plugin_run=6 plugin_start=6 plugin_stop=6
// paths: main;use;plugin_run=6
// paths-all: main;use;plugin_run;first_work=60000 main;use;plugin_run;second_work=60000
#include "case.h"

#include <dlfcn.h>

#ifdef CASE_LIBRARY
#if CASE_LIBRARY == 1
#define WORK first_work
#else
#define WORK second_work
#endif
FN void WORK(void) { sink += CASE_LIBRARY; }
FN __attribute__((constructor)) void plugin_start(void) { sink = 1000000; }
FN __attribute__((destructor)) void plugin_stop(void) { printf("stop at %ld\n", sink); }
FN long plugin_run(void) {
    for (int i = 0; i < 20000; i++) WORK();
    return sink;
}
#else
FN void use(const char* name) {
    void* library = dlopen(name, RTLD_LAZY);
    REQUIRE(library);
    printf("%s: %ld\n", name, ((long (*)(void))dlsym(library, "plugin_run"))());
    REQUIRE(dlclose(library) == 0 && !dlopen(name, RTLD_LAZY | RTLD_NOLOAD));
}

int main(void) {
    for (int i = 0; i < 6; i++) use(i & 1 ? "libother.so" : "libcase.so");
}
#endif
