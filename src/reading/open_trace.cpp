#include "reading/open_trace.h"

#include <map>

#include "binary/function_names.h"
#include "trace/folder.h"

namespace luge::reading {

trace::Trace open_trace(const std::filesystem::path& folder, const Warn& warn) {
    std::map<trace::ModuleId, binary::FunctionNames> sources;
    auto find_name = [&](const trace::Module& module, trace::Name& name) {
        // Without a build id, nothing proves that the file is still the one that ran.
        if (module.build_id.empty()) return;
        const binary::FunctionNames& source =
            sources.try_emplace(module.id, module.path, module.build_id).first->second;
        name.symbol = source.symbol_at(name.address);
        name.text = binary::demangle(name.symbol);
    };
    return {folder, trace::trace_files(salvage_trace(folder, warn)), find_name};
}

}  // namespace luge::reading
