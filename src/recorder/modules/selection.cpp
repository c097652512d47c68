#include "recorder/modules/selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "recorder/modules/adapters.h"
#include "recorder/modules/call_choice.h"
#include "recorder/modules/heap_choice.h"
#include "recorder/modules/hook_choice.h"
#include "support/name_pattern.h"

namespace luge::recorder {
namespace {

constexpr std::array kRuntimes = {
    kLibc,
    "libm.so.*",
    "libmvec.so.*",
    "libpthread.so.*",
    "libdl.so.*",
    "librt.so.*",
    "libutil.so.*",
    "libanl.so.*",
    "libresolv.so.*",
    "libnss_*",
    "libgcc_s.so.*",
    "libstdc++.so.*",
    "libatomic.so.*",
    "libc++.so.*",
    "libc++abi.so.*",
    "libunwind*.so.*",
};

// Sanitizers are untraced like the runtimes, but make system calls without the C library, which need hooks.
constexpr std::array kSanitizers = {"lib[atl]san.so.*", "libubsan.so.*", "libclang_rt.*"};

// These libraries jump between frames and stacks. Calls nest rightly only if those jumps have probes, even
// when the library is not traced.
constexpr std::array kStackSwitchers = {kLibc, "libgcc_s.so.*", "libunwind*.so.*", "libboost_context*"};

bool is_one_of(std::span<const char* const> globs, const std::string& name) {
    return std::ranges::any_of(globs, [&](const char* glob) { return glob_matches(glob, name); });
}

bool chosen_by_name(const Selection& selection, const binary::FunctionName& name, ModuleChoice& choice) {
    auto matches = [&](const std::string& glob) { return function_matches(glob, name); };
    bool wanted = any_matches("--only", selection.only, choice, matches) || selection.only.empty();
    return !any_matches("--skip", selection.skip, choice, matches) && wanted;
}

bool chosen_by_source(const Selection& selection, const std::optional<binary::SourceLocation>& source,
                      ModuleChoice& choice) {
    auto matches = [&](const std::string& glob) { return source && path_matches(glob, source->file); };
    bool wanted = any_matches("--source", selection.sources, choice, matches) || selection.sources.empty();
    return !any_matches("--skip-source", selection.skip_sources, choice, matches) && wanted;
}

// Tracing the functions of Luge's C++ and Fortran bindings would cut every phase in three, and put it under
// the function that starts it.
bool is_part_of_binding(std::string_view symbol) {
    constexpr std::array kPrefixes = {"_ZN4luge", "_ZNK4luge", "__luge_MOD_", "__luge_c_MOD_"};
    return std::ranges::any_of(kPrefixes, [&](const char* prefix) { return symbol.starts_with(prefix); });
}

}  // namespace

bool is_part_of_xray(std::string_view symbol) {
    constexpr std::array kParts = {"__xray", "__sanitizer", "__local_xray", "_GLOBAL__sub_I_xray_",
                                   "_GLOBAL__sub_I_sanitizer_"};
    return std::ranges::any_of(kParts, [&](const char* part) { return symbol.find(part) != symbol.npos; });
}

std::string shown_name(const std::string& module_name, std::string_view symbol, uint64_t address) {
    return symbol.empty() ? fmt::format("{}+{:#x}", module_name, address) : binary::demangle(symbol);
}

binary::FunctionName shown_function(const std::string& module_name, const binary::FunctionNames& names,
                                    uint64_t address) {
    binary::FunctionName name = names.function_at(address);
    if (name.text.empty()) name.text = shown_name(module_name, "", address);
    return name;
}

bool function_matches(const std::string& glob, const binary::FunctionName& name) {
    return name_matches(glob, name.text, name.symbol) ||
           std::ranges::any_of(name.folded,
                               [&](const std::string& other) { return name_matches(glob, other); });
}

ModuleChoice choose_module(const Selection& selection, const std::string& name, const binary::ElfFile& file,
                           bool is_internal) {
    const std::string soname = file.soname();
    if (selection.only_exit_hooks) {
        return {.not_traced = "a program's own tracer records no functions",
                .plan = patch::PlanOptions{.trace_functions = false,
                                           .only_hooks = true,
                                           .hooks_own_calls = false,
                                           .hooks = exit_hooks(soname)}};
    }
    ModuleChoice choice;
    Markers markers = find_markers(file);
    choice.calls_luge = markers.calls_luge;
    AdaptedModule adapted = adapt(file, selection.adapter_folder, selection.kinds);
    // The libraries that an interpreter needs do the script's work, so they stay traced.
    const bool is_interpreter = adapted.adapter != nullptr && adapted.adapter->interpreter_refusal != nullptr;
    choice.has_adapter = adapted.adapter != nullptr && !is_interpreter;
    auto matches = [&](const std::string& glob) {
        return glob_matches(glob, name) || path_matches(glob, file.path().string());
    };
    bool named = any_matches("--module", selection.modules, choice, matches);
    choice.is_named = named;
    choice.has_idle_xray = file.find_section(".preinit_array") && !file.find_section("xray_instr_map");
    bool skipped = any_matches("--skip-module", selection.skip_modules, choice, matches);
    if (glob_matches(kLoader, soname))
        choice.not_traced = "the dynamic loader is never traced";
    else if (skipped)
        choice.not_traced = "left out by --skip-module";
    else if (!named && (is_one_of(kRuntimes, soname) || is_one_of(kSanitizers, soname)))
        choice.not_traced = "part of the C or C++ runtime; --module can name it";
    else if (!named && is_interpreter)
        choice.not_traced =
            fmt::format("the {} interpreter; --module can name it", adapted.adapter->interface);
    else if (!named && choice.has_adapter)
        choice.not_traced =
            fmt::format("part of {}, which has an adapter; --module can name it", adapted.adapter->interface);
    else if (!named && is_internal && !markers.is_luges_own)
        choice.not_traced = "used only by a library that has an adapter; --module can name it";
    else if (!named && (markers.is_luges_own || !markers.hooks.empty()))
        choice.not_traced =
            "its calls are recorded as phases and events; --module can name it for its functions";
    else if (!named && !selection.modules.empty())
        choice.not_traced = "left out by --module";
    const bool has_wanted_sleds = choice.not_traced.empty() && file.find_section("xray_instr_map") != nullptr;
    if (choice.not_traced.empty() && !selection.kinds.test(static_cast<size_t>(trace::Kind::kFunction)))
        choice.not_traced = "left out by --kinds";

    patch::PlanOptions options{
        .trace_functions = choice.not_traced.empty(),
        .hooks_own_calls = !skipped && !glob_matches(kLoader, soname) && !is_one_of(kRuntimes, soname),
        .is_demotable = selection.is_demotable,
        .is_removable = selection.is_removable,
        .is_running = selection.is_running,
        .hooks =
            markers.hooks.empty() ? system_hooks(soname, selection.is_running) : std::move(markers.hooks)};
    std::ranges::move(sanitizer_hooks(file), std::back_inserter(options.hooks));
    if (selection.has_group_alias) std::ranges::move(group_hooks(soname), std::back_inserter(options.hooks));
    // Even in a module that is left out, or blocks would seem to leak.
    if (selection.heap && !markers.is_luges_own)
        std::ranges::move(heap_hooks(*selection.heap, file, choice), std::back_inserter(options.hooks));
    if (!skipped) {
        options.hooks.insert(options.hooks.end(), adapted.hooks.begin(), adapted.hooks.end());
        choice.gap = std::move(adapted.gap);
    }
    if (!glob_matches(kLoader, soname) && !markers.is_luges_own && !skipped)
        choose_library_calls(selection, file, choice);
    if (!options.trace_functions)
        for (const auto& [address, signature] : choice.signatures) options.entries.push_back(address);
    if (options.trace_functions || !options.hooks.empty() || !options.entries.empty() || has_wanted_sleds ||
        is_one_of(kStackSwitchers, soname))
        choice.plan = std::move(options);
    else if (options.hooks_own_calls)
        choice.plan = {.trace_functions = false, .only_hooks = true, .is_running = selection.is_running};
    return choice;
}

void choose_functions(const Selection& selection, const std::string& module_name,
                      const binary::FunctionNames& names, const patch::ReadyPlan& plan,
                      ModuleChoice& choice) {
    choice.functions.assign(plan.functions.size(), false);
    if (!choice.not_traced.empty()) return;
    const bool by_name = !selection.only.empty() || !selection.skip.empty();
    const bool by_source = !selection.sources.empty() || !selection.skip_sources.empty();
    const bool follows_xray = selection.only.empty() && selection.sources.empty() && !choice.is_named;
    for (size_t index = 0; index < plan.functions.size(); index++) {
        const patch::PlannedFunction& function = plan.functions[index];
        const uint32_t address = function.address;
        bool chosen = function.size >= selection.min_size;
        if (choice.calls_luge && selection.only.empty())
            chosen &= !is_part_of_binding(names.symbol_at(address));
        // A function with a hook cannot be demoted, and an allocator's are too busy to be timed.
        if (selection.heap && function.essential && choice.plan)
            chosen &= std::ranges::count(choice.plan->hooks, address, &patch::Hook::address) == 0;
        if (by_name) chosen &= chosen_by_name(selection, shown_function(module_name, names, address), choice);
        if (by_source) chosen &= chosen_by_source(selection, names.source_at(address), choice);
        if (follows_xray && choice.has_idle_xray) chosen &= !is_part_of_xray(names.symbol_at(address));
        choice.functions[index] = chosen;
        if (selection.inside.empty() && (selection.timed.empty() || !chosen)) continue;
        const binary::FunctionName name = shown_function(module_name, names, address);
        auto matches = [&](const std::string& glob) { return function_matches(glob, name); };
        const bool is_root = any_matches("--inside", selection.inside, choice, matches);
        if (is_root) {
            choice.functions[index] = true;
            choice.roots.push_back(index);
        }
        if ((chosen && any_matches("--time", selection.timed, choice, matches)) || is_root)
            choice.always_timed.push_back(index);
    }
}

bool is_runtime_library(const std::string& name) {
    return is_one_of(kRuntimes, name) || glob_matches(kLoader, name);
}

std::vector<Filter> all_filters(const Selection& selection) {
    std::vector<Filter> filters;
    auto add = [&](const char* option, const std::vector<std::string>& globs) {
        for (const std::string& glob : globs) filters.emplace_back(option, glob);
    };
    add("--only", selection.only);
    add("--skip", selection.skip);
    add("--module", selection.modules);
    add("--skip-module", selection.skip_modules);
    add("--source", selection.sources);
    add("--skip-source", selection.skip_sources);
    add("--time", selection.timed);
    add("--inside", selection.inside);
    add("--library-calls", selection.library_calls);
    for (const ArgumentSpec& spec : selection.arguments) filters.emplace_back("--args", spec.text);
    if (!selection.heap) return filters;
    for (const AllocatorSpec& spec : selection.heap->allocators)
        filters.emplace_back("--allocator", spec.text);
    return filters;
}

}  // namespace luge::recorder
