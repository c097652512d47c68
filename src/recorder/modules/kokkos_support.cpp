#include "recorder/modules/kokkos_support.h"

#include <fmt/core.h>

#include <algorithm>

#include "binary/constants.h"

namespace luge::recorder {
namespace {

constexpr std::string_view kLoader =
    "_ZN6Kokkos5Tools10initializeERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";
constexpr std::string_view kHasCallbacks = "_ZN6Kokkos5Tools20profileLibraryLoadedEv";

// The imports spare most modules the search.
bool loads_kokkos_tools(const binary::ElfFile& file) {
    auto imports = [&](std::string_view name) {
        return std::ranges::count(file.dynamic_symbols(), name, &binary::Symbol::name) > 0;
    };
    // Compilers may cut a callback's name into pieces of 16 bytes. It is joined here, or Luge would find
    // Kokkos in itself.
    const std::string callback = fmt::format("kokkosp_{}", "push_pro");
    return imports("dlopen") && imports("dlsym") && binary::has_constant(file, callback);
}

}  // namespace

Kokkos find_kokkos(const binary::ElfFile& file) {
    if (!loads_kokkos_tools(file)) return {};
    Kokkos kokkos{.is_present = true};
    for (const std::vector<binary::Symbol>& symbols : {file.dynamic_symbols(), file.symbols()}) {
        for (const binary::Symbol& symbol : symbols) {
            if (symbol.is_function() && symbol.name == kLoader) kokkos.loader = symbol;
            if (symbol.is_function() && symbol.name == kHasCallbacks) kokkos.has_callbacks = symbol;
        }
    }
    return kokkos;
}

}  // namespace luge::recorder
