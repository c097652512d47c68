// Demangling, through libiberty.
#include "binary/demangle.h"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

// Without this macro, libiberty declares a basename that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace luge::binary {
namespace {

// libiberty works on the stack, and by default refuses a longer name for that reason.
constexpr size_t kLongestOnOwnStack = 1024;
constexpr size_t kLongestSymbol = 256 << 10;
constexpr size_t kStackPerLetter = 512;

std::string demangled(const std::string& symbol) {
    // Rust goes first, because its older names are also valid C++ ones.
    std::unique_ptr<char, decltype(&std::free)> text(rust_demangle(symbol.c_str(), 0), &std::free);
    if (!text) text.reset(cplus_demangle_v3(symbol.c_str(), DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT));
    return text ? text.get() : symbol;
}

std::string demangled_on_large_stack(std::string symbol) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (1 << 20) + symbol.size() * kStackPerLetter);
    auto run = [](void* text) -> void* {
        *static_cast<std::string*>(text) = demangled(*static_cast<std::string*>(text));
        return nullptr;
    };
    if (pthread_t thread = 0; pthread_create(&thread, &attributes, run, &symbol) == 0)
        pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
    return symbol;
}

// gfortran writes `__module_MOD_procedure`, and flang `_QMmodulePprocedure`. All else is in lower case.
std::string fortran_name(std::string_view symbol) {
    auto has_capitals = [](std::string_view text) {
        return std::ranges::any_of(text, [](char letter) { return letter >= 'A' && letter <= 'Z'; });
    };
    for (const auto& [start, middle] :
         {std::pair<std::string_view, std::string_view>("__", "_MOD_"), {"_QM", "P"}}) {
        const size_t at =
            symbol.starts_with(start) ? symbol.find(middle, start.size() + 1) : std::string_view::npos;
        if (at == std::string_view::npos) continue;
        const std::string_view module = symbol.substr(start.size(), at - start.size());
        const std::string_view procedure = symbol.substr(at + middle.size());
        if (!has_capitals(module) && (!has_capitals(procedure) || procedure.starts_with("__")))
            return std::string(module).append("::").append(procedure);
    }
    return std::string(symbol);
}

}  // namespace

std::string demangle(std::string_view symbol) {
    if ((!symbol.starts_with("_Z") && !symbol.starts_with("_R")) || symbol.size() > kLongestSymbol)
        return fortran_name(symbol);
    const std::string name(symbol);
    return name.size() <= kLongestOnOwnStack ? demangled(name) : demangled_on_large_stack(name);
}

}  // namespace luge::binary
