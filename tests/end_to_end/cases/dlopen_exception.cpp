// case: A plug-in throws into the program, twice loaded anew, after a dlopen that fails and leaves its message.
// library: yes
// calls: plugin_throw=2 plugin_entry=2 caught=2
// paths: main;plugin_entry;plugin_throw=2 main;caught=2
#include "case.h"

#include <dlfcn.h>

#ifdef CASE_LIBRARY
FN void plugin_throw() {
    if (sink == 0) throw 7;
}
FN void plugin_entry() {
    plugin_throw();
    sink = 1;
}
#else
FN void caught(int value) { printf("caught %d\n", value); }

int main() {
    printf("error at the start: %d\n", dlerror() != nullptr);
    REQUIRE(!dlopen("libmissing.so", RTLD_NOW));
    puts(dlerror());
    for (int i = 0; i < 2; i++) {
        void* library = dlopen("libcase.so", RTLD_NOW);
        REQUIRE(library);
        try {
            reinterpret_cast<void (*)()>(dlsym(library, "plugin_entry"))();
        } catch (int value) {
            caught(value);
        }
        dlclose(library);
    }
}
#endif
