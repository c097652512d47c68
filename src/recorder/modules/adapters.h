// The interfaces that Luge has an adapter for, and how their libraries are recognised.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "binary/elf_file.h"
#include "channel/layout.h"
#include "patch/plan.h"
#include "trace/wording.h"

namespace luge::recorder {

struct Adapter {
    const char* interface;  // for people
    const char* file;       // in the adapters' folder
    trace::Kind kind;
    const char* variable = nullptr;       // by which the interface loads a tool, if it does
    const char* sign = nullptr;           // a function that only its library exports
    std::vector<const char*> companions;  // the SONAMEs of its other libraries, as globs
    const char* calls = nullptr;          // a glob of the functions that should all have wrappers
    // An interpreter is ordinary code, unless its kind is wanted and this gives no reason against its build.
    std::string (*interpreter_refusal)(const binary::ElfFile&) = nullptr;

    // Without the folder, nothing is.
    bool is_built(const std::filesystem::path& folder) const;
};

std::span<const Adapter> all_adapters();

// Tells the programs where the wanted adapters are.
void offer_adapters(const std::filesystem::path& folder, trace::KindSet kinds, channel::Control& control);

struct AdaptedModule {
    const Adapter* adapter = nullptr;  // or null, if the module belongs to no such interface
    std::vector<patch::Hook> hooks;    // that lead to the wrappers
    std::string gap;                   // why its calls will be missing, or empty
};

AdaptedModule adapt(const binary::ElfFile& file, const std::filesystem::path& folder, trace::KindSet kinds);

}  // namespace luge::recorder
