// Has an old Kokkos load the tool, where its library exports the function that does so. Its variable would
// not do, since Kokkos ends the program if the program's code names another tool; see runtime/kokkos_tool.h.
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#include "adapters/adapter.h"

// The start of libstdc++'s std::string, which is all that a reader of it looks at.
struct String {
    const char* text;
    size_t size;
    size_t capacity;
};

// Kokkos::Tools::initialize(const std::string& library)
LUGE_API void luge_wrap__ZN6Kokkos5Tools10initializeERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE(
    const struct String* library) {
    static const char in_this_file;
    void (*const original)(const struct String*) =
        (void (*)(const struct String*))luge_adapter_wrapped.original;
    bool (*has_callbacks)(void) = NULL;
    *(void**)&has_callbacks = luge_adapter_symbol("_ZN6Kokkos5Tools20profileLibraryLoadedEv");
    luge_adapter_wrapped.outermost = 0;
    Dl_info own;
    if (library->size != 0 || !has_callbacks || has_callbacks() || !dladdr(&in_this_file, &own)) {
        original(library);
        return;
    }
    original(&(struct String){own.dli_fname, strlen(own.dli_fname), strlen(own.dli_fname)});
}
