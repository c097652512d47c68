#include "runtime/kokkos_tool.h"

#include <dlfcn.h>
#include <unistd.h>

#include "runtime/bytes.h"
#include "runtime/environment.h"
#include "runtime/loader.h"

namespace luge::runtime {
namespace {

constexpr char kVariable[] = "KOKKOS_TOOLS_LIBS";
constexpr char kOldVariable[] = "KOKKOS_PROFILE_LIBRARY";
// See adapters/kokkos/loading.c.
constexpr char kWrappedLoader[] =
    "_ZN6Kokkos5Tools10initializeERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";

bool is_text(const char* text, const char* wanted) {
    const char* rest = after_prefix(text, wanted);
    return rest != nullptr && *rest == 0;
}

bool has_users_tool() {
    for (auto* word = reinterpret_cast<char**>(loader.initial_stack + 1); *word != nullptr; word++)
        if (after_prefix(*word, "--kokkos-tools-lib") != nullptr) return true;
    return last_value(environ, kVariable) != nullptr || last_value(environ, kOldVariable) != nullptr;
}

// Whether the segment that holds the old variable's name has the new one's too. Kokkos asks for the old one
// first, and has no symbol that tells its version.
bool knows_new_variable(const char* old_name, const dl_find_object& found) {
    const auto* start = static_cast<const char*>(found.dlfo_map_start);
    const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(start);
    if (!equal_bytes(start, ELFMAG, SELFMAG)) return true;
    for (unsigned index = 0; index < header.e_phnum; index++) {
        const auto& segment = reinterpret_cast<const Elf64_Phdr*>(start + header.e_phoff)[index];
        const auto* bytes = reinterpret_cast<const char*>(found.dlfo_link_map->l_addr + segment.p_vaddr);
        if (segment.p_type != PT_LOAD || old_name < bytes || old_name >= bytes + segment.p_filesz) continue;
        for (size_t at = 0; at + sizeof kVariable <= segment.p_filesz; at++)
            if (bytes[at] == kVariable[0] && equal_bytes(bytes + at, kVariable, sizeof kVariable))
                return true;
        return false;
    }
    return true;
}

}  // namespace

const char* variable_behind(const char* name) {
    if (name == nullptr) return name;
    const bool is_old = is_text(name, kOldVariable);
    if (!is_old && !is_text(name, kVariable)) return name;
    dl_find_object kokkos;
    if (has_users_tool() || _dl_find_object(const_cast<char*>(name), &kokkos) != 0) return nullptr;
    auto exported = [&](const char* symbol) {
        return find_symbol(kokkos.dlfo_link_map->l_addr, kokkos.dlfo_link_map->l_ld, symbol);
    };
    if (is_old && (exported(kWrappedLoader) != nullptr || knows_new_variable(name, kokkos))) return nullptr;
    // A tool would replace the callbacks that the program has set.
    auto* has_callbacks = reinterpret_cast<bool (*)()>(exported("_ZN6Kokkos5Tools20profileLibraryLoadedEv"));
    return has_callbacks != nullptr && has_callbacks() ? nullptr : kVariable;
}

}  // namespace luge::runtime
