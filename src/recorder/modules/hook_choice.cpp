#include "recorder/modules/hook_choice.h"

#include <algorithm>
#include <map>

#include "channel/layout.h"
#include "support/name_pattern.h"

namespace luge::recorder {
namespace {

using channel::Hook;

patch::Hook at_entry(std::string_view symbol, Hook hook) {
    return {std::string(symbol), static_cast<uint32_t>(hook), true, false};
}

patch::Hook at_exit(const char* symbol, Hook hook) {
    return {symbol, static_cast<uint32_t>(hook), false, true};
}

patch::Hook around(const char* symbol, Hook hook) {
    return {symbol, static_cast<uint32_t>(hook), true, true};
}

std::optional<Hook> marker_hook(std::string_view symbol) {
    static const std::map<std::string_view, Hook> kRoctx = {{"roctxMarkA", Hook::kRoctxMark},
                                                            {"roctxRangePushA", Hook::kRoctxPush},
                                                            {"roctxRangePop", Hook::kRoctxPop},
                                                            {"roctxRangeStartA", Hook::kRoctxStart},
                                                            {"roctxRangeStop", Hook::kRoctxStop},
                                                            {"roctxProfilerPause", Hook::kRoctxPause},
                                                            {"roctxProfilerResume", Hook::kRoctxResume},
                                                            {"roctxNameOsThread", Hook::kRoctxNameThread}};
    static const std::map<std::string_view, Hook> kRegions = {
        {"push_region", Hook::kRegionPush},
        {"pop_region", Hook::kRegionPop},
        {"progress", Hook::kRegionProgress},
        {"push_annotated_region", Hook::kAnnotatedPush},
        {"pop_annotated_region", Hook::kAnnotatedPop},
        {"annotated_progress", Hook::kAnnotatedProgress},
        {"start_trace", Hook::kStartTrace},
        {"stop_trace", Hook::kStopTrace},
        {"start_thread_trace", Hook::kStartThreadTrace},
        {"stop_thread_trace", Hook::kStopThreadTrace}};
    auto find = [](const auto& table, std::string_view name) {
        const auto found = table.find(name);
        return found != table.end() ? std::optional(found->second) : std::nullopt;
    };
    for (std::string_view prefix : {"rocprofsys_user_", "omnitrace_user_"})
        if (symbol.starts_with(prefix)) return find(kRegions, symbol.substr(prefix.size()));
    return symbol.starts_with("roctx") ? find(kRoctx, symbol) : std::nullopt;
}

// Whether the symbol marks one of Luge's bindings or drop-in libraries, in a file that also calls luge.h.
bool is_interface_symbol(std::string_view symbol) {
    return symbol == "ppaml_tracer_init" || symbol == "InitializeInjectionNvtx2" ||
           symbol == "kokkosp_begin_parallel_for" || symbol == "PyInit__luge" ||
           symbol.starts_with("Java_luge_") || symbol.starts_with("Java_com_galois_ppaml_");
}

}  // namespace

std::vector<patch::Hook> exit_hooks(const std::string& soname) {
    if (!glob_matches(kLibc, soname)) return {};
    return {at_entry("exit", Hook::kExit), at_entry("quick_exit", Hook::kQuickExit),
            at_entry("_exit", Hook::kImmediateExit), at_entry("abort", Hook::kAbort)};
}

std::vector<patch::Hook> system_hooks(const std::string& soname, bool is_running) {
    if (glob_matches(kLoader, soname)) return {at_entry("_dl_debug_state", Hook::kLoaderEvent)};
    std::vector<patch::Hook> hooks = exit_hooks(soname);
    if (hooks.empty()) return hooks;
    if (is_running) hooks.push_back(at_entry("_dl_find_object", Hook::kFindObject));
    hooks.insert(hooks.end(), {
                                  at_entry("sigaction", Hook::kSigaction),
                                  at_entry("setcontext", Hook::kSetContext),
                                  at_entry("mprotect", Hook::kProtect),
                                  at_entry("makecontext", Hook::kMakeContext),
                                  at_entry("pthread_setname_np", Hook::kSetThreadName),
                                  at_entry("mlockall", Hook::kLockAll),
                                  at_entry("getenv", Hook::kGetenv),
                                  at_exit("dup2", Hook::kDuplicate),
                                  at_exit("dup3", Hook::kDuplicateWithFlags),
                                  at_exit("close_range", Hook::kCloseRange),
                                  around("execve", Hook::kExecve),
                                  around("execveat", Hook::kExecveat),
                                  around("fexecve", Hook::kFexecve),
                                  around("_Fork", Hook::kFork),
                                  around("vfork", Hook::kVfork),
                                  around("wait4", Hook::kWait4),
                                  around("waitid", Hook::kWaitid),
                                  around("prctl", Hook::kPrctl),
                                  around("syscall", Hook::kSyscall),
                              });
    hooks.push_back(at_entry("clone", Hook::kClone));
    hooks.push_back(at_exit("setrlimit", Hook::kSetLimit));
    hooks.push_back(at_exit("prlimit", Hook::kProcessLimit));
    hooks.push_back(at_entry("arch_prctl", Hook::kArchPrctl));
    return hooks;
}

std::vector<patch::Hook> group_hooks(const std::string& soname) {
    if (!glob_matches(kLibc, soname)) return {};
    return {at_entry("getpgrp", Hook::kGetOwnGroup),
            at_entry("getpgid", Hook::kGetGroup),
            at_entry("setpgid", Hook::kSetGroup),
            at_entry("setsid", Hook::kSetSession),
            at_entry("kill", Hook::kKill),
            at_entry("ioctl", Hook::kIoctl),
            at_entry("getpriority", Hook::kGetPriority),
            at_entry("setpriority", Hook::kSetPriority)};
}

// With a sanitizer that is linked statically, nothing checks the order of libraries.
std::vector<patch::Hook> sanitizer_hooks(const binary::ElfFile& file) {
    constexpr const char* kOptions = "__asan_default_options";
    bool has_options = false;
    bool needs_sanitizer = false;
    for (const binary::Symbol& symbol : file.dynamic_symbols()) {
        has_options |= symbol.defined && symbol.name == kOptions;
        needs_sanitizer |= !symbol.defined && symbol.name == "__asan_init";
    }
    if (!has_options || !needs_sanitizer) return {};
    return {at_exit(kOptions, Hook::kSanitizerOptions)};
}

Markers find_markers(const binary::ElfFile& file) {
    Markers markers;
    bool is_interface = false;
    for (const binary::Symbol& symbol : file.dynamic_symbols()) {
        if (!symbol.defined) {
            is_interface |= symbol.name.starts_with("luge_adapter_");
            markers.calls_luge |= symbol.name.starts_with("luge_") || symbol.name.starts_with("ppaml_");
        } else if (const std::optional<Hook> hook = marker_hook(symbol.name)) {
            // One library may have a function under both of its names, with one leading to the other.
            if (std::ranges::count(markers.hooks, static_cast<uint32_t>(*hook), &patch::Hook::id) == 0)
                markers.hooks.push_back(at_entry(symbol.name, *hook));
        } else {
            is_interface |= is_interface_symbol(symbol.name);
        }
    }
    if (markers.calls_luge && (is_interface || !markers.hooks.empty())) return {.is_luges_own = true};
    return markers;
}

}  // namespace luge::recorder
