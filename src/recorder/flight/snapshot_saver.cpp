#include "recorder/flight/snapshot_saver.h"

#include "binary/function_names.h"

namespace luge::recorder {

void SnapshotSaver::save(const trace::FilePrefix& source, const std::filesystem::path& path,
                         const std::optional<trace::SlowCall>& slow_call) {
    std::map<trace::ModuleId, binary::FunctionNames> modules;
    trace::save_snapshot(source, path, slow_call, [&](const trace::Module& module, trace::Name& name) {
        // Without a build id, nothing proves that the file is still the one that runs.
        if (name.kind != trace::Kind::kFunction || !module.not_traced.empty() || module.build_id.empty())
            return;
        const auto [known, is_new] = locations_.try_emplace(name.id);
        std::optional<binary::SourceLocation>& location = known->second;
        if (is_new) {
            const auto names = modules.try_emplace(module.id, module.path, module.build_id).first;
            location = names->second.source_at(name.address);
        }
        if (!location) return;
        name.file = location->file;
        name.line = location->line;
    });
}

}  // namespace luge::recorder
