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
        const auto [known, is_new] = sources.try_emplace(module.id, module.path, module.build_id);
        binary::FunctionNames& source = known->second;
        if (is_new) source.allow_servers();
        if (name.text.empty()) {
            binary::FunctionName found = source.function_at(name.address);
            name.text = std::move(found.text);
            name.symbol = std::move(found.symbol);
            if (name.kind == trace::Kind::kFunction) name.folded = std::move(found.folded);
        }
        if (name.kind != trace::Kind::kFunction) return;
        if (std::optional<binary::SourceLocation> location = source.source_at(name.address)) {
            name.file = std::move(location->file);
            name.line = location->line;
        }
    };
    return {folder, trace::trace_files(salvage_trace(folder, warn)), find_name};
}

}  // namespace luge::reading
