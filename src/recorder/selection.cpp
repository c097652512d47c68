#include "recorder/selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "channel/layout.h"
#include "support/name_pattern.h"

namespace luge::recorder {
namespace {

using channel::Hook;

constexpr const char* kLoader = "ld-linux-x86-64.so.*";
constexpr const char* kLibc = "libc.so.*";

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
    "lib[atl]san.so.*",
    "libubsan.so.*",
    "libclang_rt.*",
};

// Their jumps between frames and stacks are needed to nest calls rightly, even if they are not traced.
constexpr std::array kStackSwitchers = {kLibc, "libgcc_s.so.*", "libunwind*.so.*", "libboost_context*"};

bool is_one_of(std::span<const char* const> globs, const std::string& name) {
    return std::ranges::any_of(globs, [&](const char* glob) { return glob_matches(glob, name); });
}

std::vector<patch::Hook> hooks_of(const std::string& soname) {
    auto at_entry = [](const char* symbol, Hook hook) {
        return patch::Hook{symbol, static_cast<uint32_t>(hook), true, false};
    };
    auto around = [](const char* symbol, Hook hook) {
        return patch::Hook{symbol, static_cast<uint32_t>(hook), true, true};
    };
    if (glob_matches(kLoader, soname)) return {at_entry("_dl_debug_state", Hook::kLoaderEvent)};
    if (!glob_matches(kLibc, soname)) return {};
    return {
        at_entry("exit", Hook::kExit),
        at_entry("quick_exit", Hook::kQuickExit),
        at_entry("_exit", Hook::kImmediateExit),
        at_entry("abort", Hook::kAbort),
        at_entry("makecontext", Hook::kMakeContext),
        at_entry("pthread_setname_np", Hook::kSetThreadName),
        around("execve", Hook::kExecve),
        around("execveat", Hook::kExecveat),
        around("fexecve", Hook::kFexecve),
        around("_Fork", Hook::kFork),
        around("vfork", Hook::kVfork),
        around("wait4", Hook::kWait4),
        around("waitid", Hook::kWaitid),
        around("prctl", Hook::kPrctl),
        around("syscall", Hook::kSyscall),
    };
}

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

// A glob matches the whole path, or an end of it that follows a slash.
bool path_matches(const std::string& glob, const std::string& path) {
    return glob_matches(glob, path) || glob_matches("*/" + glob, path);
}

bool chosen_by_name(const Selection& selection, const std::string& module_name, std::string_view symbol,
                    uint64_t address, ModuleChoice& choice) {
    std::string name =
        symbol.empty() ? fmt::format("{}+{:#x}", module_name, address) : binary::demangle(symbol);
    auto matches = [&](const std::string& glob) { return name_matches(glob, name, symbol); };
    bool wanted = any_matches("--only", selection.only, choice, matches) || selection.only.empty();
    return !any_matches("--skip", selection.skip, choice, matches) && wanted;
}

bool chosen_by_source(const Selection& selection, const std::optional<binary::SourcePosition>& source,
                      ModuleChoice& choice) {
    auto matches = [&](const std::string& glob) { return source && path_matches(glob, source->file); };
    bool wanted = any_matches("--source", selection.sources, choice, matches) || selection.sources.empty();
    return !any_matches("--skip-source", selection.skip_sources, choice, matches) && wanted;
}

}  // namespace

ModuleChoice choose_module(const Selection& selection, const std::string& name, const binary::ElfFile& file) {
    const std::string soname = file.soname();
    ModuleChoice choice;
    auto matches = [&](const std::string& glob) {
        return glob_matches(glob, name) || path_matches(glob, file.path().string());
    };
    bool named = any_matches("--module", selection.modules, choice, matches);
    bool skipped = any_matches("--skip-module", selection.skip_modules, choice, matches);
    if (glob_matches(kLoader, soname))
        choice.not_traced = "the dynamic loader is never traced";
    else if (skipped)
        choice.not_traced = "left out by --skip-module";
    else if (!named && is_one_of(kRuntimes, soname))
        choice.not_traced = "part of the C or C++ runtime; --module adds it";
    else if (!named && !selection.modules.empty())
        choice.not_traced = "left out by --module";

    patch::PlanOptions options{.trace_functions = choice.not_traced.empty(), .hooks = hooks_of(soname)};
    if (options.trace_functions || !options.hooks.empty() || is_one_of(kStackSwitchers, soname))
        choice.plan = std::move(options);
    return choice;
}

void choose_functions(const Selection& selection, const std::string& module_name,
                      const binary::FunctionNames& names, const patch::Plan& plan, ModuleChoice& choice) {
    choice.functions.assign(plan.functions.size(), false);
    if (!choice.not_traced.empty()) return;
    const bool by_name = !selection.only.empty() || !selection.skip.empty();
    const bool by_source = !selection.sources.empty() || !selection.skip_sources.empty();
    for (size_t index = 0; index < plan.functions.size(); index++) {
        const patch::PlannedFunction& function = plan.functions[index];
        const uint32_t address = function.address;
        bool chosen = function.size >= selection.min_size;
        if (by_name)
            chosen &= chosen_by_name(selection, module_name, names.symbol_at(address), address, choice);
        if (by_source) chosen &= chosen_by_source(selection, names.source_at(address), choice);
        choice.functions[index] = chosen;
    }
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
    return filters;
}

}  // namespace luge::recorder
