#include "recorder/cost/counted_watch.h"

#include <sys/uio.h>

#include <algorithm>

#include "patch/x86_64/code_search.h"

namespace luge::recorder {
namespace {

using trace::Nanos;
using trace::Sighting;

constexpr Nanos kShortestSightingNs = 200'000;
constexpr Nanos kLongestCloseWatchNs = 50'000'000;
constexpr size_t kMostCounts = 3;
constexpr size_t kMostExaminedAtOnce = 4;

// The return address, and as much above it as the C library's own frames take as a rule.
using StackTop = std::array<uint64_t, 48>;

// Records lack the top bits of a stack pointer. Returns the number of words.
size_t read_stack(int pid, uint64_t stack, StackTop& words) {
    for (uint64_t top_bits : {3, 2, 0, 1}) {
        const iovec local{words.data(), sizeof words};
        const iovec remote{
            reinterpret_cast<void*>(stack | top_bits * (channel::stack_address(UINT64_MAX) + 1)),
            sizeof words};
        const ssize_t size = process_vm_readv(pid, &local, 1, &remote, 1, 0);
        if (size > 0 || errno != EFAULT) return std::max<ssize_t>(size, 0) / sizeof(uint64_t);
    }
    return 0;
}

// The demoted function that made the call, or that left by a tail call to it.
std::optional<FunctionId> counted_caller(const TracedProcess& process, const OpenCall& call) {
    const FunctionTable& functions = process.functions;
    StackTop words;
    const size_t count = read_stack(process.description.pid, call.stack, words);
    for (uint64_t word :
         std::span(words).first(std::min(count, functions.signature(call.function) != nullptr ? count : 1))) {
        const auto [module, address] = process.locate(word);
        if (module == nullptr || !module->description.not_traced.empty()) continue;
        const std::optional<FunctionId> holder = module->function_at(address);
        if (!holder) continue;
        const std::optional<uint32_t> target =
            module->is_intact() ? patch::callee_before(*module->file, address) : std::nullopt;
        const std::optional<FunctionId> called = target ? module->function_at(*target) : std::nullopt;
        if (called && *called != call.function && functions.is_demoted(*called)) return called;
        return functions.is_demoted(*holder) ? holder : std::nullopt;
    }
    return std::nullopt;
}

}  // namespace

bool CountedWatch::look_at_counters(Look look, const FunctionTable& functions, trace::TrackWriter& writer) {
    if (latest_ && latest_->counters.size() != look.counters.size()) end_silence(functions, writer);
    if (!latest_) {
        first_ = latest_ = std::move(look);
        return true;
    }
    const bool is_stuck = look.counters == latest_->counters;
    if (is_stuck != is_stuck_) {
        write_sighting(functions, writer);
        first_ = latest_;
        is_stuck_ = is_stuck;
    }
    latest_ = std::move(look);
    return !is_stuck || latest_->time - first_->time < kLongestCloseWatchNs;
}

void CountedWatch::end_silence(const FunctionTable& functions, trace::TrackWriter& writer) {
    if (!latest_) return;
    write_sighting(functions, writer);
    first_ = latest_ = std::nullopt;
}

void CountedWatch::write_sighting(const FunctionTable& functions, trace::TrackWriter& writer) const {
    if (!first_ || !latest_ || latest_->time - first_->time < kShortestSightingNs) return;
    const std::span<const trace::NameId> names = functions.counted_names();
    Sighting sighting{is_stuck_ ? Sighting::What::kStuck : Sighting::What::kCalling,
                      std::max<Nanos>(first_->time - writer.time(), 0), latest_->time - first_->time};
    if (is_stuck_) {
        // Then it has long since returned.
        if (functions.planned(functions.counted_function(first_->last_place)).is_straight) return;
        sighting.counts.push_back({names[first_->last_place], 1});
    } else {
        for (size_t place = 0; place < first_->counters.size(); place++)
            if (const uint64_t calls = latest_->counters[place] - first_->counters[place])
                sighting.counts.push_back({names[place], calls});
        std::ranges::stable_sort(sighting.counts, std::greater(), &trace::Count::calls);
        sighting.counts.resize(std::min(sighting.counts.size(), kMostCounts));
    }
    if (!sighting.counts.empty())
        writer.note(trace::kSightingNote, trace::sighting_note(sighting), writer.time());
}

void CountedWatch::look_at_callers(Nanos now, const TracedProcess& process, StackBuilder& builder) {
    trace::TrackWriter& writer = builder.writer();
    // A call that is still open was so when its stack was read.
    for (const Suspect& suspect : std::exchange(suspects_, {})) {
        const std::span<const trace::Frame> open = writer.frames();
        const auto first = std::ranges::lower_bound(open, suspect.frame.start, {}, &trace::Frame::start);
        const auto last = std::ranges::upper_bound(open, suspect.frame.start, {}, &trace::Frame::start);
        if (std::find(first, last, suspect.frame) == last) continue;
        const Sighting sighting{
            Sighting::What::kCaller, 0, writer.time() - suspect.frame.start, {{suspect.caller, 1}}};
        writer.note(trace::kSightingNote, trace::sighting_note(sighting), writer.time());
    }

    const std::span<const trace::Frame> frames = writer.frames();
    const std::span<const OpenCall> calls = builder.calls();
    const size_t first =
        std::ranges::upper_bound(frames, examined_until_, {}, &trace::Frame::start) - frames.begin();
    const size_t phases = frames.size() - calls.size();
    for (size_t depth = first; depth < std::min(frames.size(), first + kMostExaminedAtOnce); depth++) {
        if (frames[depth].start > now - kShortestSightingNs) break;
        examined_until_ = frames[depth].start;
        // Phases lie among the frames, and not among the calls.
        const auto candidates = calls.first(std::min(depth + 1, calls.size()))
                                    .subspan(std::min(depth - std::min(depth, phases), calls.size()));
        const auto call = std::ranges::find(candidates, frames[depth].name, &OpenCall::name);
        if (call == candidates.end()) continue;
        if (const std::optional<FunctionId> caller = counted_caller(process, *call))
            suspects_.push_back({frames[depth], process.functions.counted_name(*caller)});
    }
}

}  // namespace luge::recorder
