// Which modules and functions the user wants traced, and what Luge itself needs to hook.
#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "binary/function_names.h"
#include "patch/plan_cache.h"
#include "recorder/calls/argument_spec.h"
#include "recorder/calls/c_library_calls.h"
#include "recorder/calls/heap_options.h"
#include "trace/wording.h"

namespace luge::recorder {

// Python's functions replace the interpreter's in the trace, so they must be asked for.
inline trace::KindSet default_kinds() {
    return trace::KindSet().set().reset(static_cast<size_t>(trace::Kind::kPython));
}

struct Selection {
    std::vector<std::string> only;
    std::vector<std::string> skip;
    std::vector<std::string> modules;
    std::vector<std::string> skip_modules;
    std::vector<std::string> sources;
    std::vector<std::string> skip_sources;
    std::vector<std::string> timed;  // never demoted
    std::vector<std::string> inside;
    std::vector<std::string> library_calls;
    std::vector<ArgumentSpec> arguments;
    uint64_t min_size = 0;
    trace::KindSet kinds = default_kinds();
    std::filesystem::path adapter_folder;
    bool is_demotable = true;
    bool is_removable = false;     // probes may be taken out while the program runs
    bool is_running = false;       // Luge attaches to the program
    bool only_exit_hooks = false;  // for a program's own tracer, which patches nothing else
    bool has_group_alias = false;  // see channel::GroupAlias
    std::optional<HeapOptions> heap;

    // Whether choosing the functions takes their names, their sources or their types.
    bool needs_debug_files() const {
        return only.size() + skip.size() + sources.size() + skip_sources.size() + timed.size() +
                   inside.size() + arguments.size() >
               0;
    }
};

// A glob as the user gave it, such as {"--only", "parse*"}.
using Filter = std::pair<std::string, std::string>;

struct ModuleChoice {
    std::string not_traced;                  // why it gets no function probes, or empty
    std::optional<patch::PlanOptions> plan;  // nothing if it is left wholly alone
    std::vector<bool> functions;             // for each function of the plan
    uint32_t without_sleds = 0;              // how many are left out because XRay would leave them out
    std::vector<size_t> always_timed;        // indexes of the plan's functions that are never demoted
    std::vector<uint32_t> roots;             // indexes of those that --inside names
    Signatures signatures;
    std::set<std::string> untimed_calls;  // library calls that were wanted, and cannot have probes
    std::set<std::string> untyped_calls;  // those of --args that have no known types
    std::map<std::string, std::string>
        mistaken_paths;  // of --args: what is wrong, and in which function first
    std::vector<Filter> matched;
    std::string gap;             // what will be missing, or empty
    bool has_adapter = false;    // or is a part of a library that has one
    bool is_named = false;       // by --module
    bool has_idle_xray = false;  // it may have XRay's runtime, and has no sleds
    bool calls_luge = false;     // code of Luge's headers or its Fortran module may be among its functions
    bool is_allocator = false;   // see channel::Image
};

// Tries every glob, so that those which match nothing can be reported.
template <typename Matches>
bool any_matches(const char* option, const std::vector<std::string>& globs, ModuleChoice& choice,
                 Matches matches) {
    bool found = false;
    for (const std::string& glob : globs) {
        if (!matches(glob)) continue;
        found = true;
        Filter filter(option, glob);
        if (std::ranges::find(choice.matched, filter) == choice.matched.end())
            choice.matched.push_back(filter);
    }
    return found;
}

// Whether a function is of XRay's runtime, or of the code that this shares with the sanitizers.
bool is_part_of_xray(std::string_view symbol);

// A function as the trace will call it.
std::string shown_name(const std::string& module_name, std::string_view symbol, uint64_t address);

binary::FunctionName shown_function(const std::string& module_name, const binary::FunctionNames& names,
                                    uint64_t address);
// Under any of its names.
bool function_matches(const std::string& glob, const binary::FunctionName& name);

// An internal module is loaded only for the sake of one that has an adapter.
ModuleChoice choose_module(const Selection& selection, const std::string& name, const binary::ElfFile& file,
                           bool is_internal);
void choose_functions(const Selection& selection, const std::string& module_name,
                      const binary::FunctionNames& names, const patch::ReadyPlan& plan, ModuleChoice& choice);
// Whether the file is a part of the C or C++ runtime.
bool is_runtime_library(const std::string& name);
std::vector<Filter> all_filters(const Selection& selection);

}  // namespace luge::recorder
