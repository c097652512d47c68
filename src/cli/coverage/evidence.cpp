#include "cli/coverage/evidence.h"

#include <algorithm>

#include "analysis/statistics.h"

namespace luge::cli {
namespace {

// A trace joins functions of one name, such as the variants of a destructor, and joins the descriptions of a
// module. So each file is read by itself, with a different name for each function.
std::vector<uint64_t> calls_by_stored_name(const std::filesystem::path& file, trace::FileIndex index) {
    for (auto& [id, name] : index.names)
        if (name.kind == trace::Kind::kFunction) name.text = std::to_string(id);
    const trace::Trace trace(file, std::move(index));
    std::vector<uint64_t> by_name(trace.names.size());
    for (const analysis::NameStatistics& row : analysis::compute_statistics({trace, {}}).rows)
        by_name[row.name] = row.calls;
    std::vector<uint64_t> calls(trace.files[0].names.size());
    std::ranges::transform(trace.files[0].names, calls.begin(),
                           [&](trace::NameId id) { return by_name[id]; });
    return calls;
}

void add_file(const std::filesystem::path& file, Evidence& evidence) {
    const trace::FileIndex index = trace::index_file(file);
    auto evidence_of = [&](const trace::Module& module) -> ModuleEvidence& {
        return evidence
            .modules[{module.build_id.empty() ? module.path : module.build_id, module.function_digest}];
    };
    for (const auto& [id, module] : index.modules) evidence_of(module).descriptions.push_back(module);
    const std::vector<uint64_t> calls = calls_by_stored_name(file, index);
    // A function gets its name when it is first entered.
    for (const auto& [id, name] : index.names) {
        const auto module = name.module ? index.modules.find(*name.module) : index.modules.end();
        if (module == index.modules.end()) continue;
        ModuleEvidence& own = evidence_of(module->second);
        if (name.kind != trace::Kind::kSample)
            own.calls[name.address] += calls[id];
        else if (name.address != 0)
            own.sampled.insert(name.address);
        else
            own.sampled_inlined.insert(name.symbol.empty() ? name.text : name.symbol);
        if (name.removed) own.with_lost_counts.insert(name.address);
    }
}

std::vector<std::string> doubts_about(const trace::Trace& trace) {
    std::vector<std::string> doubts = trace.defects();
    for (const trace::Gap& gap : trace.gaps)
        if (!gap.spares_functions && !gap.cuts_recording) doubts.push_back(gap.what);
    if (trace.is_overwritten() && !trace.is_profile_only())
        doubts.emplace_back("the flight recorder has overwritten older events");
    if (std::ranges::count(trace.processes, trace::ProcessEnd::How::kRunning,
                           [](const trace::Process& process) { return process.end.how; }) > 0)
        doubts.emplace_back("a process was still running when the trace ended");
    return doubts;
}

}  // namespace

void Evidence::add(const trace::Trace& trace) {
    for (const trace::TraceFile& file : trace.files) add_file(file.path, *this);
    is_complete &= trace.complete();
    for (const std::string& doubt : doubts_about(trace)) {
        std::string text = fmt::format("in {}, {}", trace.path.string(), doubt);
        if (std::ranges::count(doubts, text) == 0) doubts.push_back(std::move(text));
    }
}

}  // namespace luge::cli
