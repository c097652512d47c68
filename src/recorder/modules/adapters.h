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
    const char* interface;  // its name in messages
    const char* file;       // in the adapters' folder
    trace::Kind kind;
    const char* variable = nullptr;       // the environment variable by which it loads a tool, if any
    const char* sign = nullptr;           // a function that only its library exports
    std::vector<const char*> companions;  // the SONAMEs of its other libraries, as globs
    const char* calls = nullptr;          // a glob of the functions that should all have wrappers
    bool may_be_linked_in = false;  // it is Kokkos; a module with it is the program's own, unless a companion
    // Only for an interpreter: why the adapter cannot follow this build of it, or empty. An interpreter is
    // traced as native code if there is such a reason, or if its kind is not wanted.
    std::string (*interpreter_refusal)(const binary::ElfFile&) = nullptr;
    // For a library that its sign does not always tell: whether this is one all the same.
    bool (*recognises)(const binary::ElfFile&) = nullptr;
    std::vector<const char*> unwrapped;  // globs of those `calls` that are left out on purpose

    // Whether the adapter's file is in the folder. False if the folder's path is empty.
    bool is_built(const std::filesystem::path& folder) const;
};

std::span<const Adapter> all_adapters();

// Tells the programs where the wanted adapters are.
void publish_adapters(const std::filesystem::path& folder, trace::KindSet kinds, channel::Control& control);

struct AdaptedModule {
    const Adapter* adapter = nullptr;  // or null, if the module belongs to no such interface
    std::vector<patch::Hook> hooks;    // that lead to the wrappers
    std::string gap;                   // why its calls will be missing, or empty
};

AdaptedModule adapt(const binary::ElfFile& file, const std::filesystem::path& folder, trace::KindSet kinds);

}  // namespace luge::recorder
