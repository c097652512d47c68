// Demangling, through libiberty.
#include "binary/demangle.h"

#include <cstdlib>
#include <memory>

// Without this macro, libiberty declares a basename that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace luge::binary {

std::string demangle(std::string_view symbol) {
    std::string name(symbol);
    if (!name.starts_with("_Z") && !name.starts_with("_R")) return name;
    // Rust goes first, because its older names are also valid C++ ones.
    std::unique_ptr<char, decltype(&std::free)> text(rust_demangle(name.c_str(), 0), &std::free);
    if (!text) text.reset(cplus_demangle_v3(name.c_str(), DMGL_PARAMS | DMGL_ANSI));
    return text ? text.get() : name;
}

}  // namespace luge::binary
