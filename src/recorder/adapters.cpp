#include "recorder/adapters.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <unordered_set>

#include "support/name_pattern.h"

namespace luge::recorder {
namespace {

using trace::Kind;

constexpr std::string_view kWrapperPrefix = "luge_wrap_";

std::vector<patch::Hook> wrapper_hooks(const binary::ElfFile& adapter, uint32_t place,
                                       const std::unordered_set<std::string_view>& exported) {
    std::vector<patch::Hook> hooks;
    for (const binary::Symbol& wrapper : adapter.dynamic_symbols()) {
        if (!wrapper.is_function() || !wrapper.name.starts_with(kWrapperPrefix)) continue;
        const std::string_view wrapped = wrapper.name.substr(kWrapperPrefix.size());
        if (exported.contains(wrapped) && wrapper.address <= channel::kMaxWrapperAddress)
            hooks.push_back(
                {std::string(wrapped), channel::wrapper_hook(place, wrapper.address), true, false});
    }
    return hooks;
}

}  // namespace

std::span<const Adapter> all_adapters() {
    static const std::vector<Adapter> kAdapters = {
        {.interface = "NVTX",
         .file = "libluge-nvtx.so",
         .kind = Kind::kPhase,
         .variable = "NVTX_INJECTION64_PATH"},
        {.interface = "OpenCL",
         .file = "libluge-opencl.so",
         .kind = Kind::kGpu,
         .sign = "clEnqueueNDRangeKernel",
         .companions = {"libpocl*"}},
        {.interface = "CUDA",
         .file = "libluge-cuda.so",
         .kind = Kind::kGpu,
         .variable = "CUDA_INJECTION64_PATH",
         .sign = "cuDriverGetVersion",
         .companions = {"libcudart.so*", "libcupti.so*", "libnvidia-*", "libcudadebugger.so*"}},
        {.interface = "Open MPI",
         .file = "libluge-openmpi.so",
         .kind = Kind::kMpi,
         .sign = "ompi_mpi_init",
         .companions = {"libmpi_*", "libopen-pal.so*", "libopen-rte.so*", "libmca_common*", "libpmix.so*"}},
        {.interface = "MPICH",
         .file = "libluge-mpich.so",
         .kind = Kind::kMpi,
         .sign = "MPIR_Dup_fn",
         .companions = {"libmpichfort.so*", "libmpichcxx.so*", "libmpifort.so*", "libmpicxx.so*"}},
    };
    return kAdapters;
}

bool Adapter::is_built(const std::filesystem::path& folder) const {
    return !folder.empty() && access((folder / file).c_str(), R_OK) == 0;
}

void offer_adapters(const std::filesystem::path& folder, trace::KindSet kinds, channel::Control& control) {
    channel::Adapter* offer = control.adapters;
    for (const Adapter& adapter : all_adapters()) {
        const std::string path = folder / adapter.file;
        // A program may turn phases on later.
        const bool is_wanted = adapter.kind == Kind::kPhase || kinds[static_cast<size_t>(adapter.kind)];
        if (is_wanted && adapter.is_built(folder) && path.size() < sizeof offer->path) {
            path.copy(offer->path, path.size());
            if (adapter.variable != nullptr)
                std::string_view(adapter.variable).copy(offer->variable, sizeof offer->variable - 1);
        }
        offer++;
    }
}

AdaptedModule adapt(const binary::ElfFile& file, const std::filesystem::path& folder, trace::KindSet kinds) {
    const std::vector<binary::Symbol> symbols = file.dynamic_symbols();
    const std::string soname = file.soname();
    for (const Adapter& adapter : all_adapters()) {
        auto is_sign = [&](const binary::Symbol& symbol) {
            return symbol.is_function() && symbol.name == adapter.sign;
        };
        if (adapter.sign == nullptr || std::ranges::none_of(symbols, is_sign)) {
            if (std::ranges::any_of(adapter.companions,
                                    [&](auto glob) { return glob_matches(glob, soname); }))
                return {&adapter};
            continue;
        }
        if (!kinds[static_cast<size_t>(adapter.kind)]) return {&adapter};
        if (!adapter.is_built(folder)) {
            return {
                .adapter = &adapter,
                .gap = fmt::format("the program uses {0}, whose calls are missing, since this Luge was built "
                                   "without the headers of {0}",
                                   adapter.interface)};
        }
        std::unordered_set<std::string_view> exported;
        for (const binary::Symbol& symbol : symbols)
            if (symbol.is_function()) exported.insert(symbol.name);
        return {&adapter, wrapper_hooks(binary::ElfFile(folder / adapter.file),
                                        &adapter - all_adapters().data(), exported)};
    }
    return {};
}

}  // namespace luge::recorder
