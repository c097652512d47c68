// The OTF trace of ppamltracer: phases alone, in microseconds of the raw clock, and not made to nest.
#include <algorithm>
#include <queue>
#include <set>

#include "analysis/call_stream.h"
#include "formats/exporters.h"
#include "formats/otf/archive.h"

namespace luge::formats {
namespace {

using trace::Nanos;

constexpr uint64_t kTicksPerSecond = 1'000'000;
constexpr Nanos kTickNs = 1000;

class Process {
public:
    Process(const OtfArchive& archive, uint32_t id) : archive_(&archive), id_(id) {}

    void enter(uint32_t function, Nanos start, Nanos end) {
        archive_->check(OTF_Writer_writeEnter(archive_->writer(), ticks(start), function, id_, 0));
        open_.push({end, -entries_++, function});
    }

    // The phases that end first are the ones that are no longer open.
    void leave_all_but(size_t phases) {
        for (; open_.size() > phases; open_.pop()) {
            const auto [end, order, function] = open_.top();
            archive_->check(OTF_Writer_writeLeave(archive_->writer(), ticks(end), function, id_, 0));
        }
    }

private:
    using Open = std::tuple<Nanos, int64_t, uint32_t>;  // the end, later entries first, the function

    uint64_t ticks(Nanos time) { return (now_ = std::max(now_, time)) / kTickNs; }

    const OtfArchive* archive_;
    uint32_t id_;
    Nanos now_ = 0;
    int64_t entries_ = 0;
    std::priority_queue<Open, std::vector<Open>, std::greater<>> open_;
};

// Returns the function of each name.
std::vector<uint32_t> define_phases(const trace::Trace& trace, const OtfArchive& archive) {
    std::vector<uint32_t> functions(trace.names.size());
    std::set<uint32_t> taken;
    uint32_t spare = 0;
    for (const trace::Name& name : trace.names)
        if (name.is_phase()) spare = std::max<uint32_t>(spare, name.number);
    for (const trace::Name& name : trace.names) {
        if (!name.is_phase()) continue;
        functions[name.id] = taken.insert(name.number).second ? name.number : ++spare;
        archive.check(OTF_Writer_writeDefFunction(archive.writer(), 0, functions[name.id],
                                                  otf_text(name.text).c_str(), 0, 0));
    }
    return functions;
}

void write_phases(const trace::Trace& trace, const std::vector<uint32_t>& functions,
                  const OtfArchive& archive) {
    const analysis::Selection selection(trace, {.kinds = trace::parse_kinds("phase")},
                                        analysis::Selection::Ends::kEverywhere);
    analysis::CallStream stream(selection);
    std::vector<Process> processes;
    while (const analysis::Call* call = stream.next()) {
        const trace::TrackInfo& track = trace.tracks[call->track];
        if (call->lane == processes.size()) {
            processes.emplace_back(archive, call->lane + 1);
            if (call->lane > 0) archive.add_process(call->lane + 1, fmt::format("thread {}", track.tid));
        }
        if (!trace.names[call->name].is_phase()) continue;
        const trace::TraceFile& file = trace.files[track.file];
        const Nanos origin = file.recording.raw_start - file.start;
        processes[call->lane].leave_all_but(call->depth);
        processes[call->lane].enter(functions[call->name], origin + call->from, origin + call->end);
    }
    for (Process& process : processes) process.leave_all_but(0);
}

}  // namespace

void write_ppamltracer_otf(const trace::Trace& trace, const std::string& base) {
    OtfArchive archive(base, kTicksPerSecond);
    archive.add_process(1, "main");
    const std::vector<uint32_t> functions = define_phases(trace, archive);
    if (std::ranges::any_of(trace.names, &trace::Name::is_phase)) write_phases(trace, functions, archive);
    archive.finish();
}

}  // namespace luge::formats
