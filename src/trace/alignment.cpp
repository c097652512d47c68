#include "trace/alignment.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "support/parallel.h"
#include "support/progress.h"
#include "trace/block_reader.h"
#include "trace/causal_order.h"
#include "trace/clock_fit.h"
#include "trace/communication.h"

namespace luge::trace {
namespace {

namespace fs = std::filesystem;
using Moment = ClockFit::Moment;

constexpr size_t kMostUnmatched = 4 << 20;
constexpr uint64_t kMostShares = 1 << 10;

// The clock of each file, and the file's time 0 on it. All clocks count from the earliest file by the wall
// clocks.
struct Clocks {
    std::vector<Moment> origins;
    uint32_t count = 0;
};

Clocks clocks_of(const std::vector<TraceFile>& files) {
    std::map<std::string, std::pair<uint32_t, const Recording*>> first_files;
    std::vector<long double> starts(files.size(), INFINITY);  // wide enough to subtract any two times exactly
    Clocks clocks{std::vector<Moment>(files.size())};
    for (size_t index = 0; index < files.size(); index++) {
        const Recording& recording = files[index].recording;
        if (recording.realtime_start == 0) continue;  // its description was lost
        const std::string& id = recording.clock_id.empty() ? recording.host : recording.clock_id;
        const auto [clock, first] = first_files.try_emplace(id, first_files.size(), &recording).first->second;
        clocks.origins[index].clock = clock;
        starts[index] = static_cast<long double>(first->realtime_start) - first->monotonic_start +
                        recording.monotonic_start;
    }
    const long double earliest = *std::ranges::min_element(starts);
    for (size_t index = 0; index < files.size(); index++) {
        if (std::isfinite(starts[index]))
            clocks.origins[index].time =
                static_cast<Nanos>(std::min<long double>(starts[index] - earliest, kMaxTime));
    }
    clocks.count = std::max<size_t>(first_files.size(), 1);
    return clocks;
}

bool orders_clocks(const Name& name) {
    return name.meaning == Meaning::kMessage || name.meaning == Meaning::kJobBarrier ||
           name.meaning == Meaning::kJobExchange;
}

std::vector<Participant> participants_in(const Trace& trace, BlockReader& reader, const Block& block,
                                         Moment origin) {
    const std::span<const Span> spans = reader.spans(block);
    std::vector<Participant> participants;
    for (const Note& note : reader.notes()) {
        if (note.type != kArgumentsNote || !note.span) continue;
        const Span& span = spans[*note.span];
        const Name& name = trace.names[span.name];
        if (!orders_clocks(name)) continue;
        const Communication arguments(note.bytes);
        const Nanos start = origin.time + span.start;
        if (arguments.message && arguments.step == Communication::Step::kSent)
            participants.push_back({*arguments.message, 0, {.clock = origin.clock, .begin = start}});
        if (arguments.message && arguments.step == Communication::Step::kReceived)
            participants.push_back({*arguments.message, 0, {.clock = origin.clock, .end = start}});
        if (arguments.collective && arguments.ranks > 1 && is_barrier(name, arguments)) {
            const Nanos end = span.outcome == Outcome::kReturned ? origin.time + span.end : Stay::kNoEnd;
            participants.push_back({*arguments.collective, arguments.ranks, {origin.clock, start, end}});
        }
    }
    return participants;
}

// Looks only at the ids that leave that remainder, and returns false if too many are unmatched at once.
bool gather(const Trace& trace, const Clocks& clocks, uint64_t divisor, uint64_t remainder, ClockFit& fit) {
    std::vector<const Block*> blocks;
    blocks.reserve(trace.event_blocks.size());
    for (const Block& block : trace.event_blocks) blocks.push_back(&block);
    std::ranges::stable_sort(blocks, {}, [](const Block* block) { return block->header.from; });
    std::vector<BlockReader> readers = readers_for_workers(trace);
    CausalOrder order(fit);
    std::mutex mutex;
    std::atomic<bool> is_full = false;
    Progress progress("Aligning the clocks", blocks.size());
    parallel_for(blocks.size(), [&](size_t index, unsigned worker) {
        if (is_full) return;
        const std::vector<Participant> participants =
            participants_in(trace, readers[worker], *blocks[index], clocks.origins[blocks[index]->file]);
        const std::scoped_lock lock(mutex);
        for (const Participant& participant : participants)
            if (participant.id % divisor == remainder) order.add(participant);
        // Ids that a damaged trace repeats without end cannot be divided.
        if (order.pending() > kMostUnmatched && divisor < kMostShares) is_full = true;
        progress.add(1);
    });
    order.finish();
    return !is_full;
}

ClockFit::Result fit_clocks(const Trace& trace, const Clocks& clocks) {
    ClockFit fit;
    std::vector<std::pair<uint64_t, uint64_t>> shares{{1, 0}};
    while (!shares.empty()) {
        const auto [divisor, remainder] = shares.back();
        shares.pop_back();
        if (!gather(trace, clocks, divisor, remainder, fit))
            shares.insert(shares.end(), {{2 * divisor, remainder}, {2 * divisor, remainder + divisor}});
    }
    return fit.solve(clocks.count);
}

// The cache is text: a stamp of the files, the error, and then an offset and a rate for each clock.
ClockFit::Result cached_fit(const Trace& trace, const Clocks& clocks) {
    std::string facts;
    for (const TraceFile& file : trace.files)
        facts += fmt::format("{} {} {}\n", file.path.filename().string(), file.size,
                             file.recording.realtime_start);
    const size_t stamp = std::hash<std::string>()(facts);
    const fs::path path = trace.path / fmt::format("clocks{}", kIndexSuffix);

    ClockFit::Result result{std::vector<ClockCorrection>(clocks.count)};
    std::ifstream cache(path);
    size_t first_stamp = 0;
    size_t last_stamp = 0;
    cache >> first_stamp >> result.worst_error;
    for (ClockCorrection& line : result.corrections) cache >> line.offset >> line.rate;
    auto is_sound = [](const ClockCorrection& line) {
        return std::abs(line.offset) < 2 * kMaxTime && std::abs(line.rate - 1) < 0.01;
    };
    if (cache >> last_stamp && first_stamp == stamp && last_stamp == stamp &&
        std::ranges::all_of(result.corrections, is_sound))
        return result;

    result = fit_clocks(trace, clocks);
    // In a folder that cannot be written, the next reader does the same work again.
    const fs::path partial = trace.path / fmt::format("clocks-{}{}", getpid(), kPartialSuffix);
    const File made_private(open(partial.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    std::ofstream out(partial);
    out << stamp << ' ' << result.worst_error << '\n';
    for (const ClockCorrection& line : result.corrections)
        out << fmt::format("{} {}\n", line.offset, line.rate);
    out << stamp << '\n';
    out.close();
    std::error_code ignored;
    fs::rename(partial, path, ignored);
    return result;
}

}  // namespace

Nanos align_files(Trace& trace) {
    const Clocks clocks = clocks_of(trace.files);
    const ClockFit::Result fit = clocks.count > 1 && std::ranges::any_of(trace.names, orders_clocks)
                                     ? cached_fit(trace, clocks)
                                     : ClockFit::Result{std::vector<ClockCorrection>(clocks.count)};
    // The fastest clock sets the pace, so that no two times of a file become one.
    const long double pace = std::ranges::min(fit.corrections, {}, &ClockCorrection::rate).rate;
    auto start_of = [&](Moment origin) { return fit.corrections[origin.clock](origin.time) / pace; };
    long double earliest = INFINITY;
    for (const Moment& origin : clocks.origins) earliest = std::min(earliest, start_of(origin));
    for (size_t index = 0; index < trace.files.size(); index++) {
        const Moment origin = clocks.origins[index];
        trace.files[index].start =
            static_cast<Nanos>(std::min<long double>(start_of(origin) - earliest, kMaxTime));
        trace.files[index].drift = static_cast<double>(fit.corrections[origin.clock].rate / pace - 1);
    }
    return fit.worst_error;
}

}  // namespace luge::trace
