// Has Kokkos load the tool, unless the program has one. Kokkos's variable would not do: the tool would
// replace the program's callbacks, and an old Kokkos ends the program if its code names another library.
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "adapters/adapter.h"
#include "adapters/helper.h"

// The start of libstdc++'s std::string, which is all that a reader of it looks at.
struct String {
    const char* text;
    size_t size;
    size_t capacity;
};

// A variable that is set to nothing keeps all tools out.
static bool is_chosen_by_user(const struct String* library) {
    return (library->size != 0 && strcmp(library->text, "kokkos_tools_impl_unset_option") != 0) ||
           getenv("KOKKOS_TOOLS_LIBS") || getenv("KOKKOS_PROFILE_LIBRARY");
}

// Kokkos::Tools::initialize(const std::string& library)
LUGE_API void luge_wrap__ZN6Kokkos5Tools10initializeERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE(
    const struct String* library) {
    static const char in_this_file;
    void (*const original)(const struct String*) =
        (void (*)(const struct String*))luge_adapter_wrapped.original;
    bool (*has_callbacks)(void) = NULL;
    *(void**)&has_callbacks = luge_adapter_helper();
    luge_adapter_wrapped.outermost = 0;
    Dl_info own;
    if (is_chosen_by_user(library) || !has_callbacks || has_callbacks() || !dladdr(&in_this_file, &own)) {
        original(library);
        return;
    }
    original(&(struct String){own.dli_fname, strlen(own.dli_fname), strlen(own.dli_fname)});
}
