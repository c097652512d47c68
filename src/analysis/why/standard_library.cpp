#include "analysis/why/standard_library.h"

#include <algorithm>

#include "support/name_pattern.h"

namespace luge::analysis {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool is_in_c_library(const trace::Trace& trace, trace::NameId name) {
    return starts_with_any(trace.module_name(name),
                           {"libc.so", "libc-2", "libm.so", "libpthread", "ld-linux", "ld-musl", "[vdso]"});
}

// A C++ program may have a namespace `core` of its own. Rust's symbols start with `_R`, or end in a hash.
bool is_rust(const trace::Name& name) {
    constexpr size_t kHashLength = sizeof "17h0123456789abcdefE" - 1;
    const std::string_view symbol = std::string_view(name.symbol).substr(0, name.symbol.find(".llvm."));
    return symbol.starts_with("_R") ||
           (symbol.size() > kHashLength && symbol.substr(symbol.size() - kHashLength).starts_with("17h"));
}

bool has_standard_name(const trace::Name& name) {
    std::string_view text = bare_name(name.text);
    if (starts_with_any(text, {"std::", "__gnu_cxx::", "__gnu_debug::", "__cxxabiv1::", "__pstl::", "__rust",
                               "execute_native_thread_routine"}))
        return true;
    if (!is_rust(name)) return false;
    // In `<alloc::vec::Vec<T> as core::ops::Drop>::drop`, the type decides, unless it is a bare parameter.
    text.remove_prefix(std::min(text.find_first_not_of("<&"), text.size()));
    if (const size_t trait = text.find(" as "); trait < text.find("::")) text.remove_prefix(trait + 4);
    return starts_with_any(text, {"std::", "core::", "alloc::", "hashbrown::"});
}

}  // namespace

bool is_standard(const trace::Trace& trace, trace::NameId id) {
    const trace::Name& name = trace.names[id];
    if (name.kind != trace::Kind::kFunction && name.kind != trace::Kind::kSample) return false;
    return has_standard_name(name) || is_in_c_library(trace, id) ||
           starts_with_any(trace.module_name(id), {"libstdc++.so", "libc++.so", "libc++abi", "libgcc_s.so"});
}

std::vector<trace::NameId> without_standard(const trace::Trace& trace, std::span<const trace::NameId> path) {
    std::vector<trace::NameId> kept;
    const auto is_the_programs = [&](trace::NameId name) { return !is_standard(trace, name); };
    std::ranges::copy_if(path, std::back_inserter(kept), is_the_programs);
    const auto tail = std::find_if(path.rbegin(), path.rend(), is_the_programs).base();
    const auto called =
        std::find_if(tail, path.end(), [&](trace::NameId name) { return is_in_c_library(trace, name); });
    if (called != path.end() && !kept.empty()) kept.push_back(*called);
    return kept;
}

}  // namespace luge::analysis
