#include "formats/trace_builder.h"

#include <algorithm>

#include "support/error.h"
#include "support/units.h"
#include "trace/inferred_meaning.h"

namespace luge::formats {
namespace {

using trace::NameId;
using trace::Nanos;
using trace::TrackId;

constexpr uint64_t kMostLossesTold = 8;

}  // namespace

TraceBuilder::TraceBuilder(const std::filesystem::path& path, const trace::Recording& recording)
    : file_(path, recording) {}

void TraceBuilder::set_clock(uint64_t first_tick, uint64_t ticks_per_second) {
    first_tick_ = first_tick;
    if (ticks_per_second == 0)
        note_flaw("the source does not give the rate of its clock, so a tick is taken as a nanosecond");
    else
        tick_ns_ = 1e9L / ticks_per_second;
}

NameId TraceBuilder::add_name(trace::Name name) {
    if (names_.size() == trace::kMaxNames)
        throw Error("cannot import more than {}", format_count(trace::kMaxNames, "name"));
    name.id = names_.size();
    if (name.meaning == trace::Meaning::kNone && name.collective == trace::Collective::kNone)
        trace::infer_meaning(name);
    file_.write(name);
    return names_.emplace_back(std::move(name)).id;
}

trace::ProcessId TraceBuilder::add_process(int pid, std::string program, std::optional<int> rank,
                                           std::optional<int> ranks) {
    return add_described(
        trace::Process{.pid = pid, .command = {std::move(program)}, .rank = rank, .ranks = ranks});
}

TrackId TraceBuilder::add_track(trace::ProcessId process, int tid, std::string name) {
    return add_described(trace::Track{.process = process, .tid = tid, .name = std::move(name)});
}

trace::ProcessId TraceBuilder::add_described(trace::Process process) {
    process.id = processes_++;
    file_.write(process);
    return process.id;
}

TrackId TraceBuilder::add_described(trace::Track track) {
    track.id = tracks_.size();
    file_.write(track);
    tracks_.emplace_back(file_, track.id, 1);
    return track.id;
}

void TraceBuilder::enter(TrackId track, NameId name, uint64_t ticks, Arguments arguments) {
    trace::TrackWriter& writer = tracks_[track];
    const Nanos time = time_on(writer, ticks);
    entries_++;
    note_.clear();
    for (const trace::Argument& argument : arguments) trace::append_argument(note_, argument);
    if (names_[name].role != trace::Role::kCall)
        writer.instant(name, note_, time);
    else if (note_.empty())
        writer.enter(name, time);
    else
        writer.enter_with(name, note_, time);
}

void TraceBuilder::exit(TrackId track, NameId name, uint64_t ticks, EarlyExit early, Arguments values) {
    if (names_[name].role != trace::Role::kCall) return;
    trace::TrackWriter& writer = tracks_[track];
    const std::span<const trace::Frame> frames = writer.frames();
    size_t above =
        std::ranges::find(frames.rbegin(), frames.rend(), name, &trace::Frame::name) - frames.rbegin();
    if (above == frames.size()) {
        lone_exits_++;
        return;
    }
    if (above == 0 && names_[name].is_phase())
        for (const trace::Argument& value : values) annotate(track, ticks, value);
    const Nanos time = time_on(writer, ticks);
    for (; above > 0 && early == EarlyExit::kUnwinds; above--, unwound_++)
        writer.exit(time, trace::Ending::kUnwound);
    if (above > 0 && !std::exchange(names_[name].crosses, true)) file_.write(names_[name]);
    writer.exit_outer(above, time);
}

void TraceBuilder::count(TrackId track, NameId counter, uint64_t ticks, double value) {
    const trace::Argument argument{std::string(trace::kValueKey), value};
    enter(track, counter, ticks, {&argument, 1});
}

void TraceBuilder::annotate(TrackId track, uint64_t ticks, const trace::Argument& argument) {
    auto [key, is_new] = annotations_.try_emplace(argument.key);
    if (is_new)
        key->second =
            add_name({.kind = trace::Kind::kPhase, .text = argument.key, .role = trace::Role::kAnnotation});
    const trace::Argument value{std::string(trace::kValueKey), argument.value};
    enter(track, key->second, ticks, {&value, 1});
}

std::optional<NameId> TraceBuilder::innermost(TrackId track) const {
    const std::span<const trace::Frame> frames = tracks_[track].frames();
    return frames.empty() ? std::nullopt : std::optional(frames.back().name);
}

void TraceBuilder::note_loss(std::string what) {
    if (++losses_ <= kMostLossesTold)
        file_.write(trace::Gap{.what = std::move(what), .cuts_recording = true});
}

void TraceBuilder::note_flaw(std::string what) { file_.write(trace::Gap{.what = std::move(what)}); }

void TraceBuilder::finish() {
    Nanos end = 0;
    uint64_t unfinished = 0;
    for (trace::TrackWriter& writer : tracks_) {
        for (; !writer.frames().empty(); unfinished++) writer.exit(writer.time(), trace::Ending::kUnfinished);
        writer.flush();
        end = std::max(end, writer.time());
    }
    auto tell = [&](uint64_t count, std::string_view noun, fmt::format_string<std::string> sentence) {
        if (count > 0) note_flaw(fmt::format(sentence, format_count(count, noun)));
    };
    tell(losses_ - std::min(losses_, kMostLossesTold), "more place", "the source is cut or damaged in {}");
    tell(lone_exits_, "exit", "left out {} without an entry");
    tell(unwound_, "call", "the source has no exit for {} whose caller returned, now marked as unwound");
    tell(unfinished, "call", "the source ends in the middle of {}, now marked as unfinished");
    tell(backward_steps_, "event", "time went backwards at {}, now given the time of the event before");
    if (entries_ == 0) note_flaw("the source has no calls");
    file_.finish(end);
    if (const std::optional<std::string> failure = file_.failure()) throw Error("{}", *failure);
}

Nanos TraceBuilder::time_on(const trace::TrackWriter& writer, uint64_t ticks) {
    const long double exact = (ticks - std::min(ticks, first_tick_)) * tick_ns_;
    constexpr Nanos kLatest = trace::kMaxTime / 2;
    const auto time = static_cast<Nanos>(std::min<long double>(exact + 0.5L, kLatest));
    backward_steps_ += time < writer.time();
    return std::max(time, writer.time());
}

}  // namespace luge::formats
