#include "binary/compiler.h"

#include <dwarf.h>

#include <algorithm>
#include <charconv>

#include "binary/dwarf_types.h"

namespace luge::binary {
namespace {

constexpr int kLanguageC17 = 0x2c;
constexpr int kLanguageCpp17 = 0x2a;
constexpr int kLanguageCpp20 = 0x2b;
constexpr std::array<int, 5> kCLanguages = {DW_LANG_C89, DW_LANG_C, DW_LANG_C99, DW_LANG_C11, kLanguageC17};
constexpr std::array<int, 6> kCppLanguages = {DW_LANG_C_plus_plus,    DW_LANG_C_plus_plus_03,
                                              DW_LANG_C_plus_plus_11, DW_LANG_C_plus_plus_14,
                                              kLanguageCpp17,         kLanguageCpp20};
constexpr std::array<int, 5> kFortranLanguages = {DW_LANG_Fortran77, DW_LANG_Fortran90, DW_LANG_Fortran95,
                                                  DW_LANG_Fortran03, DW_LANG_Fortran08};

// After link-time optimisation, only the origin's unit has the source's language.
int language_code(Dwarf_Die function) {
    for (Dwarf_Die entry : {origin_of(function), function}) {
        Dwarf_Die unit;
        if (const int code = dwarf_srclang(dwarf_diecu(&entry, &unit, nullptr, nullptr)); code > 0)
            return code;
    }
    return 0;
}

std::optional<int> number_after(std::string_view text, std::string_view words) {
    const size_t at = text.find(words);
    int number = 0;
    if (at == std::string_view::npos) return std::nullopt;
    std::from_chars(text.data() + at + words.size(), text.data() + text.size(), number);
    return number;
}

}  // namespace

Dwarf_Die origin_of(Dwarf_Die entry) {
    for (int depth = 0; depth < kDeepestType; depth++) {
        Dwarf_Attribute attribute;
        Dwarf_Die origin;
        if (dwarf_formref_die(dwarf_attr(&entry, DW_AT_abstract_origin, &attribute), &origin) == nullptr)
            break;
        entry = origin;
    }
    return entry;
}

Compiler::Language language_of(Dwarf_Die function) {
    const int code = language_code(function);
    if (std::ranges::count(kCLanguages, code) + std::ranges::count(kCppLanguages, code) > 0)
        return Compiler::Language::kC;
    if (std::ranges::count(kFortranLanguages, code) > 0) return Compiler::Language::kFortran;
    return code == DW_LANG_Rust ? Compiler::Language::kRust : Compiler::Language::kOther;
}

Compiler compiler_of(Dwarf_Die function, DebugInfo& debug_info) {
    constexpr int kFirstMarkingClang = 15;
    constexpr int kFirstMarkingRust = 65;
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    const char* stated = dwarf_formstring(
        dwarf_attr(dwarf_diecu(&function, &unit, nullptr, nullptr), DW_AT_producer, &attribute));
    const std::string_view producer = stated != nullptr ? stated : "";

    // Any compiler but gcc is believed only as far as the oldest LLVM is.
    Compiler compiler{.language = language_of(function), .is_llvm = !producer.starts_with("GNU ")};
    const size_t level = producer.rfind(" -O");
    const bool says_so = compiler.is_llvm
                             ? has(function, DW_AT_call_all_calls) || has(function, DW_AT_GNU_all_call_sites)
                             : level != std::string_view::npos && !producer.substr(level).starts_with(" -O0");
    compiler.is_optimising = says_so || debug_info.keeps_parameters_in_registers(function);
    compiler.marks_changed_functions = !compiler.is_llvm ||
                                       number_after(producer, "clang version ") >= kFirstMarkingClang ||
                                       number_after(producer, "rustc version 1.") >= kFirstMarkingRust;
    compiler.lacks_prototype = std::ranges::count(kCLanguages, language_code(function)) > 0 &&
                               dwarf_hasattr_integrate(&function, DW_AT_prototyped) == 0;
    return compiler;
}

}  // namespace luge::binary
