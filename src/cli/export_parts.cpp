#include "cli/export_parts.h"

#include <algorithm>
#include <set>

#include "cli/reading.h"
#include "support/private_files.h"
#include "support/units.h"

namespace luge::cli {
namespace {

constexpr size_t kMostRemarks = 4;

struct Part {
    const trace::ProcessInfo* subject = nullptr;  // of the path's placeholders
    std::vector<trace::ProcessId> processes;
    std::string path;
};

// By rank. Those of no rank, such as the launcher, come first.
std::map<std::optional<int>, Part> parts_of(const analysis::Selection& selection) {
    const trace::Trace& trace = selection.trace();
    std::set<trace::ProcessId> selected;
    for (const trace::TrackInfo& track : trace.tracks)
        if (selection.has_track(track.id)) selected.insert(track.process);
    std::map<std::pair<uint32_t, int>, const trace::ProcessInfo*> ranked;  // by file and pid
    for (const trace::ProcessInfo& process : trace.processes)
        if (process.rank) ranked[{process.file, process.pid}] = &process;
    std::map<std::optional<int>, Part> parts;
    for (const trace::ProcessInfo& process : trace.processes) {
        if (const auto parent = ranked.find({process.file, process.parent_pid}); parent != ranked.end())
            ranked.try_emplace({process.file, process.pid}, parent->second);
        if (!selected.contains(process.id)) continue;
        const auto own = ranked.find({process.file, process.pid});
        const trace::ProcessInfo* subject = process.rank || own == ranked.end() ? &process : own->second;
        parts.try_emplace(subject->rank, Part{subject}).first->second.processes.push_back(process.id);
    }
    return parts;
}

}  // namespace

std::string export_path(const Arguments& arguments, const formats::Exporter& exporter,
                        const trace::Trace& trace, const trace::ProcessInfo* subject) {
    std::string path = output_path(arguments, trace, subject);
    std::error_code ignored;  // writing says what is wrong
    if (exporter.name_in_folder.empty()) return path;
    // An OTF2 archive has a folder of its own name.
    const bool is_earlier_export =
        !exporter.suffix.empty() && std::filesystem::exists(path + std::string(exporter.suffix), ignored);
    if (!path.ends_with('/') && (is_earlier_export || !std::filesystem::is_directory(path, ignored)))
        return path;
    Arguments in_folder = arguments;
    std::string& given = in_folder.given["--output"].back();
    given = std::filesystem::path(given) / exporter.name_in_folder;
    return output_path(in_folder, trace, subject);
}

formats::Exported export_files(const Arguments& arguments, const formats::Exporter& exporter,
                               const analysis::Selection& selection, const formats::ExportOptions& options) {
    const trace::Trace& trace = selection.trace();
    std::map<std::optional<int>, Part> parts;
    if (exporter.is_per_rank) parts = parts_of(selection);
    if (parts.size() < 2) {
        const bool is_rank = !parts.empty() && parts.begin()->first;
        const std::string path =
            export_path(arguments, exporter, trace, is_rank ? parts.begin()->second.subject : nullptr);
        make_folders_for(path);
        return exporter.write_files(selection, options, path);
    }
    std::set<std::string> paths;
    for (auto& [rank, part] : parts)
        paths.insert(part.path = export_path(arguments, exporter, trace, part.subject));
    formats::Exported all;
    for (auto& [rank, part] : parts) {
        if (paths.size() < parts.size() && rank)
            part.path.insert(part.path.size() - (part.path.ends_with(".db") ? 3 : 0),
                             fmt::format("_rank{}", *rank));
        analysis::Filter filter = selection.filter();
        filter.process_ids = part.processes;
        make_folders_for(part.path);
        const formats::Exported own = exporter.write_files(
            {trace, std::move(filter), analysis::Selection::Ends::kEverywhere}, options, part.path);
        all.calls += own.calls;
        all.bytes += own.bytes;
        all.path = fmt::format("{} sets of files, the last in {}", format_count(parts.size()), own.path);
        for (const std::string& remark : own.remarks)
            if (all.remarks.size() < kMostRemarks)
                all.remarks.push_back(fmt::format("in {}: {}", own.path, remark));
    }
    return all;
}

}  // namespace luge::cli
