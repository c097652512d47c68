// Usage: kokkos_linked_in none|callback|library. Stands in for a program that has Kokkos linked statically. Like
// Kokkos before 3.7, it aborts if the code and the variable name different tools.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#ifdef UNSET_OPTION
static const std::string no_library = "kokkos_tools_impl_unset_option";
#else
static const std::string no_library;
#endif

static void (*push_region)(const char*);

namespace Kokkos::Tools {

__attribute__((noipa)) bool profileLibraryLoaded() { return push_region != nullptr; }

__attribute__((noipa)) void initialize(const std::string& library) {
    if (library == no_library) return;
    void* tool = dlopen(library.c_str(), RTLD_NOW);
    push_region = reinterpret_cast<void (*)(const char*)>(dlsym(tool, "kokkosp_push_profile_region"));
}

}  // namespace Kokkos::Tools

int main(int, char** argv) {
    const std::string way = argv[1];
    std::string library = way == "library" ? "./tool.so" : no_library;
    if (way == "callback") push_region = [](const char*) { std::puts("callback"); };
    if (const char* named = std::getenv("KOKKOS_PROFILE_LIBRARY")) {
        if (library != no_library && library != named) std::abort();
        library = named;
    }
    Kokkos::Tools::initialize(library);
    if (Kokkos::Tools::profileLibraryLoaded()) push_region("region");
}
