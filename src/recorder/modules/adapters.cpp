#include "recorder/modules/adapters.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "channel/helper_hook.h"
#include "recorder/modules/kokkos_support.h"
#include "recorder/modules/python_support.h"
#include "support/name_pattern.h"
#include "support/units.h"

namespace luge::recorder {
namespace {

using trace::Kind;

constexpr std::string_view kWrapperPrefix = "luge_wrap_";

using Exports = std::map<std::string_view, uint64_t>;  // the addresses of functions

// Removes the functions that have a wrapper from `exported`, and returns hooks for them. A function of
// several names gets one hook, since a second would wrap the call that the first wrapper hands on.
std::vector<patch::Hook> wrapper_hooks(const binary::ElfFile& adapter, uint32_t adapter_index,
                                       Exports& exported) {
    std::vector<patch::Hook> hooks;
    std::set<uint64_t> hooked;
    for (const binary::Symbol& wrapper : adapter.dynamic_symbols()) {
        if (!wrapper.is_function() || !wrapper.name.starts_with(kWrapperPrefix)) continue;
        const std::string_view wrapped = wrapper.name.substr(kWrapperPrefix.size());
        const Exports::node_type function = exported.extract(wrapped);
        if (function && wrapper.address <= channel::kMaxWrapperAddress &&
            hooked.insert(function.mapped()).second)
            hooks.push_back(
                {std::string(wrapped), channel::wrapper_hook(adapter_index, wrapper.address), true, false});
    }
    return hooks;
}

// A library may be newer than its adapter. Returns the text of a gap for the functions that lack a wrapper.
std::string unwrapped_calls(const Adapter& adapter, Exports unwrapped) {
    std::erase_if(unwrapped, [&](const auto& function) {
        auto matches = [&](const char* glob) { return glob_matches(glob, function.first); };
        return adapter.calls == nullptr || !matches(adapter.calls) ||
               std::ranges::any_of(adapter.unwrapped, matches);
    });
    if (unwrapped.empty()) return {};
    return fmt::format("this version of {} has {} that Luge does not know and leaves out, such as {}",
                       adapter.interface, format_count(unwrapped.size(), "function"),
                       unwrapped.begin()->first);
}

bool exports(const binary::ElfFile& file, std::string_view function) {
    return std::ranges::any_of(file.dynamic_symbols(), [&](const binary::Symbol& symbol) {
        return symbol.is_function() && symbol.name == function;
    });
}

bool is_mpi(const binary::ElfFile& file) { return exports(file, "PMPI_Send"); }

// MPI 5.0 names the library. MPICH can keep the PMPI_ functions in a second one.
bool is_standard_mpi(const binary::ElfFile& file) {
    return glob_matches("lib*mpi_abi.so*", file.soname()) && is_mpi(file);
}

// From version 6 on, the library with MPI's functions takes all else from libopen_mpi.
bool is_open_mpi(const binary::ElfFile& file) {
    return is_mpi(file) && std::ranges::any_of(file.dynamic_symbols(), [](const binary::Symbol& symbol) {
               return symbol.name == "ompi_mpi_init" || symbol.name == "ompi_mpi_comm_world";
           });
}

// src/adapters/mpi/functions.txt says why.
std::vector<const char*> unwrapped_mpi() {
    return {"*_[cf]2[cf]", "*_[cf]2f08", "*_f082[cf]", "*_toint", "*_fromint", "*_FN*", "PMPI_Pcontrol"};
}

// Luge's tool is harmless only where the program has none, and it takes both of Kokkos's functions to tell.
AdaptedModule adapt_kokkos(const Kokkos& kokkos, const binary::ElfFile& file, const Adapter& adapter,
                           const std::filesystem::path& folder) {
    if (kokkos.loader.address != 0 && kokkos.has_callbacks.address != 0 &&
        kokkos.has_callbacks.address <= channel::kMaxHelperAddress) {
        Exports loader{{kokkos.loader.name, kokkos.loader.address}};
        std::vector<patch::Hook> hooks =
            wrapper_hooks(binary::ElfFile(folder / adapter.file), &adapter - all_adapters().data(), loader);
        const auto helper = static_cast<uint32_t>(channel::kHelperHook | kokkos.has_callbacks.address);
        hooks.insert(hooks.begin(), {std::string(kokkos.loader.name), helper, true, false});
        return {.hooks = std::move(hooks)};
    }
    if (std::getenv("KOKKOS_TOOLS_LIBS") != nullptr || std::getenv("KOKKOS_PROFILE_LIBRARY") != nullptr)
        return {};
    return {.gap = fmt::format(
                "Kokkos's labels are missing, since {} lacks the symbols that tell whether the program "
                "has a tool of its own; if it has none, set KOKKOS_TOOLS_LIBS={} "
                "(KOKKOS_PROFILE_LIBRARY before Kokkos 3.7)",
                file.path().filename().string(), (folder / adapter.file).string())};
}

}  // namespace

std::span<const Adapter> all_adapters() {
    static const Adapter kAdapters[] = {
        {.interface = "NVTX",
         .file = "libluge-nvtx.so",
         .kind = Kind::kPhase,
         .variable = "NVTX_INJECTION64_PATH"},
        // LLVM's library also exports the functions of gcc's, so it must be tried first.
        {.interface = "LLVM's OpenMP",
         .file = "libluge-ompt.so",
         .kind = Kind::kOpenmp,
         .variable = "OMP_TOOL_LIBRARIES",
         .sign = "__kmpc_fork_call",
         .companions = {"libarcher.so*"}},
        {.interface = "gcc's OpenMP",
         .file = "libluge-gomp.so",
         .kind = Kind::kOpenmp,
         .sign = "GOMP_parallel_end"},
        {.interface = "HIP",
         .file = "libluge-hip.so",
         .kind = Kind::kGpu,
         .sign = "__hipRegisterFatBinary",
         .calls = "hip[A-Z]*"},
        {.interface = "OpenCL",
         .file = "libluge-opencl.so",
         .kind = Kind::kGpu,
         .sign = "clEnqueueNDRangeKernel",
         .companions = {"libpocl*"},
         .calls = "cl[A-Z]*"},
        {.interface = "CUDA",
         .file = "libluge-cuda.so",
         .kind = Kind::kGpu,
         .variable = "CUDA_INJECTION64_PATH",
         .sign = "cuDriverGetVersion",
         .companions = {"libcudart.so*", "libnvidia-*", "libcudadebugger.so*"}},
        // These wrappers tell the CUDA adapter when the program wants CUPTI for itself.
        {.interface = "CUPTI", .file = "libluge-cuda.so", .kind = Kind::kGpu, .sign = "cuptiSubscribe"},
        // The other two may have their signs in such a library, so it must be tried first.
        {.interface = "MPI's standard ABI",
         .file = "libluge-mpi_abi.so",
         .kind = Kind::kMpi,
         .calls = "PMPI_[A-Z]*",
         .recognises = is_standard_mpi,
         .unwrapped = unwrapped_mpi()},
        {.interface = "Open MPI",
         .file = "libluge-openmpi.so",
         .kind = Kind::kMpi,
         .companions = {"libmpi_*", "libopen_mpi.so*", "libopen-pal.so*", "libopen-rte.so*", "libmca_common*",
                        "libpmix.so*"},
         .calls = "PMPI_[A-Z]*",
         .recognises = is_open_mpi,
         .unwrapped = unwrapped_mpi()},
        {.interface = "MPICH",
         .file = "libluge-mpich.so",
         .kind = Kind::kMpi,
         .sign = "MPIR_Dup_fn",
         .companions = {"libmpichfort.so*", "libmpichcxx.so*", "libmpifort.so*", "libmpicxx.so*"},
         .calls = "PMPI_[A-Z]*",
         .unwrapped = unwrapped_mpi()},
        {.interface = "Python",
         .file = "libluge-cpython.so",
         .kind = Kind::kPython,
         .sign = "PyEval_EvalCode",
         .interpreter_refusal = python_refusal},
        {.interface = "Kokkos",
         .file = "libluge-kokkos.so",
         .kind = Kind::kPhase,
         .companions = {"libkokkoscore.so*", "libtrilinos_kokkoscore.so*"},
         .may_be_linked_in = true},
    };
    static_assert(std::size(kAdapters) <= channel::kMaxAdapters);
    return kAdapters;
}

bool Adapter::is_built(const std::filesystem::path& folder) const {
    return !folder.empty() && access((folder / file).c_str(), R_OK) == 0;
}

void publish_adapters(const std::filesystem::path& folder, trace::KindSet kinds, channel::Control& control) {
    channel::Adapter* entry = control.adapters;
    for (const Adapter& adapter : all_adapters()) {
        const std::string path = folder / adapter.file;
        // A program may turn phases on later.
        const bool is_wanted = adapter.kind == Kind::kPhase || kinds[static_cast<size_t>(adapter.kind)];
        if (is_wanted && adapter.is_built(folder) && path.size() < sizeof entry->path) {
            path.copy(entry->path, path.size());
            if (adapter.variable != nullptr)
                std::string_view(adapter.variable).copy(entry->variable, sizeof entry->variable - 1);
        }
        entry++;
    }
}

AdaptedModule adapt(const binary::ElfFile& file, const std::filesystem::path& folder, trace::KindSet kinds) {
    const std::vector<binary::Symbol>& symbols = file.dynamic_symbols();
    const std::string soname = file.soname();
    for (const Adapter& adapter : all_adapters()) {
        const bool is_companion =
            std::ranges::any_of(adapter.companions, [&](auto glob) { return glob_matches(glob, soname); });
        const Kokkos kokkos = adapter.may_be_linked_in ? find_kokkos(file) : Kokkos();
        const bool has_interface = adapter.recognises != nullptr
                                       ? adapter.recognises(file)
                                       : adapter.sign != nullptr && exports(file, adapter.sign);
        if (!kokkos.is_present && !has_interface) {
            if (is_companion) return {&adapter};
            continue;
        }
        const Adapter* const owner = is_companion || !adapter.may_be_linked_in ? &adapter : nullptr;
        const bool is_wanted = kinds[static_cast<size_t>(adapter.kind)];
        if (adapter.interpreter_refusal != nullptr) {
            if (!is_wanted) return {};
            std::string refusal = adapter.is_built(folder)
                                      ? adapter.interpreter_refusal(file)
                                      : fmt::format(
                                            "this Luge was built without its adapter for {}, so the "
                                            "interpreter is traced as native code",
                                            adapter.interface);
            if (!refusal.empty()) return {.gap = std::move(refusal)};
        }
        if (!is_wanted) return {owner};
        if (!adapter.is_built(folder)) {
            return {
                .adapter = owner,
                .gap = fmt::format("the program uses {}, whose calls are missing, since this Luge lacks that "
                                   "adapter; `luge doctor` says how to get it",
                                   adapter.interface)};
        }
        if (kokkos.is_present) {
            AdaptedModule adapted = adapt_kokkos(kokkos, file, adapter, folder);
            adapted.adapter = owner;
            return adapted;
        }
        Exports exported;
        for (const binary::Symbol& symbol : symbols)
            if (symbol.is_function()) exported.emplace(symbol.name, symbol.address);
        std::vector<patch::Hook> hooks =
            wrapper_hooks(binary::ElfFile(folder / adapter.file), &adapter - all_adapters().data(), exported);
        return {owner, std::move(hooks), unwrapped_calls(adapter, std::move(exported))};
    }
    if (kinds[static_cast<size_t>(Kind::kMpi)] && is_mpi(file)) {
        return {.gap = fmt::format("the MPI calls into {} are missing, since it has neither the standard ABI "
                                   "nor that of Open MPI or MPICH",
                                   file.path().filename().string())};
    }
    return {};
}

}  // namespace luge::recorder
