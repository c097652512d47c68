#include "analysis/profile/samples.h"

#include <algorithm>
#include <numeric>

#include "support/name_pattern.h"

namespace luge::analysis {
namespace {

using trace::Kind;
using trace::Span;

// A library call goes by the name that the program knows, which need not be its function's symbol.
std::vector<NameId> find_traced_names(const trace::Trace& trace) {
    std::map<std::pair<std::string_view, uint64_t>, NameId> by_address;
    std::map<std::pair<std::string_view, std::string_view>, NameId> by_text;
    for (const trace::Name& name : trace.names) {
        if (!has_frames(name)) continue;
        by_text.try_emplace({trace.module_name(name.id), name.text}, name.id);
        by_address.try_emplace({trace.modules[*name.module].path, name.address}, name.id);
    }
    std::vector<NameId> names(trace.names.size());
    std::iota(names.begin(), names.end(), 0);
    for (const trace::Name& name : trace.names) {
        if (name.kind != Kind::kSample || !name.module || name.address == 0) continue;
        if (const auto same = by_text.find({trace.module_name(name.id), name.text}); same != by_text.end())
            names[name.id] = same->second;
        else if (const auto alias = by_address.find({trace.modules[*name.module].path, name.address});
                 alias != by_address.end())
            names[name.id] = alias->second;
        else if (const auto copy = by_text.find({trace.module_name(name.id), without_origin(name.text)});
                 copy != by_text.end())
            names[name.id] = copy->second;
    }
    return names;
}

}  // namespace

bool has_frames(const trace::Name& name) {
    return name.module && (name.kind == Kind::kFunction || name.kind == Kind::kLibrary);
}

Samples::Samples(const trace::Trace& trace) : trace_(trace), traced_names_(find_traced_names(trace)) {}

void Samples::load(const Selection& selection, Events events) {
    const Filter& filter = selection.filter();
    trace::BlockReader reader(trace_);
    for (const trace::Block& block : trace_.event_blocks) {
        if (trace_.tracks[block.header.track].type == trace::Track::Type::kSamples &&
            selection.has_owner_of(block.header.track) &&
            (events == Events::kKept || !trace::has_perf_events(trace_.tracks[block.header.track])) &&
            block.header.to >= filter.from.value_or(INT64_MIN) &&
            block.header.from < filter.to.value_or(INT64_MAX))
            load(reader, block, filter);
    }
    for (auto& [thread, samples] : by_thread_) std::ranges::stable_sort(samples, {}, &Sample::time);
}

// A sample is stored as nested calls that end when it was taken. Its innermost frame is the one without
// descendants.
void Samples::load(trace::BlockReader& reader, const trace::Block& block, const Filter& filter) {
    const trace::TrackInfo& track = trace_.tracks[block.header.track];
    const trace::TrackInfo& thread = trace_.tracks[track.thread.value_or(track.id)];
    const Nanos from = std::max(filter.from.value_or(INT64_MIN), thread.whole_from.value_or(INT64_MIN));
    const Nanos to = filter.to.value_or(INT64_MAX);
    const std::span<const Span> spans = reader.spans(block);
    std::vector<std::optional<trace::SampleNote>> notes(spans.size());
    for (const trace::Note& note : reader.notes())
        if (note.type == trace::kSampleNote && note.span)
            notes[*note.span] = trace::read_sample_note(note.bytes);

    std::vector<NodeId> callers{stacks_.kRoot};
    for (size_t index = 0; index < spans.size(); index++) {
        const Span& span = spans[index];
        callers.resize(span.depth + 1);
        callers.push_back(add_frame(callers.back(), span.name));
        if (span.descendants > 0 || span.outcome != trace::Outcome::kReturned ||
            (track.thread && span.end < thread.summed_until))
            continue;
        // Version 1 has no notes.
        Sample sample{notes[index].value_or(trace::SampleNote{.weight = span.duration()}), span.end,
                      callers.back()};
        if (sample.events.count > 0) sample.events.event = trace_.files[block.file].name(sample.events.event);
        if (sample.state == trace::ThreadState::kBlocked && span.duration() > 0) {
            // One sample may stand for a long wait, of which only a part is in the time range.
            const Nanos inside = std::min(span.end, to) - std::max(span.start, from);
            if (inside <= 0) continue;
            sample.weight =
                static_cast<Nanos>(static_cast<double>(sample.weight) * static_cast<double>(inside) /
                                   static_cast<double>(span.duration()));
            sample.time = std::min(span.end, to - 1);
        }
        if (sample.time >= from && sample.time < to) by_thread_[thread.id].push_back(sample);
    }
}

std::span<const Sample> Samples::between(trace::TrackId thread, Nanos from, Nanos to) const {
    const auto found = by_thread_.find(thread);
    if (found == by_thread_.end() || from >= to) return {};
    return {std::ranges::lower_bound(found->second, from, {}, &Sample::time),
            std::ranges::lower_bound(found->second, to, {}, &Sample::time)};
}

std::optional<NameId> Samples::stub_of(const Sample& sample) const {
    if (sample.is_beside_stub) return innermost(sample);
    const NodeId function = stacks_[sample.stack].parent;
    if (sample.owner != trace::CodeOwner::kStub || function == stacks_.kRoot) return std::nullopt;
    return stacks_[function].name;
}

// The innermost frame that is the last open call, as an index plus one; or 0. A call that left by a tail call
// has no frame, and must not be mistaken for an outer call of the same function. A counted caller does not
// tell that, since it may have frames anywhere.
size_t Samples::find_frame(std::span<const NameId> frames, std::span<const NameId> open) const {
    constexpr size_t kCallersTried = 8;
    const NameId wanted = open.back() & ~kCountedCaller;
    if (!has_frames(trace_.names[wanted])) return 0;
    const std::span<const NameId> callers = open.last(std::min(open.size(), kCallersTried + 1));
    for (size_t end = frames.size(); end > 0; end--) {
        if (frames[end - 1] == wanted) return end;
        if (std::ranges::find(callers, frames[end - 1]) != callers.end()) break;
    }
    return 0;
}

// The path is built from the inside out, since a sample may lack the outer frames.
std::vector<Samples::Step> Samples::path_of(const Sample& sample, std::span<const NameId> open) const {
    std::vector<NameId> all_frames;
    for (NodeId id = sample.stack; id != stacks_.kRoot && sample.owner == trace::CodeOwner::kProgram;
         id = stacks_[id].parent)
        all_frames.push_back(stacks_[id].name);
    std::ranges::reverse(all_frames);

    std::vector<Step> path;
    std::span<const NameId> frames = all_frames;
    std::vector<NameId> frameless;  // open calls since the last one that has a frame, innermost first
    // Takes the frames from `first` on, which lie below the timed calls that come next.
    auto take_frames = [&](size_t first, NameId caller) {
        const Kind kind = trace_.names[frameless.empty() ? caller : frameless.front()].kind;
        std::span<const NameId> untimed = frames.subspan(first);
        // How a library does a call's work is part of that call.
        if (kind != Kind::kFunction && kind != Kind::kPhase &&
            std::ranges::none_of(untimed,
                                 [&](NameId name) { return trace_.names[name].kind == Kind::kFunction; }))
            untimed = {};
        // What starts a process or a thread is no part of a path.
        const auto traced = std::ranges::find_if(untimed, [&](NameId name) { return is_traced(name); });
        if (first == 0 && (traced != untimed.end() || !path.empty())) untimed = {traced, untimed.end()};
        for (size_t index = untimed.size(); index-- > 0;) path.push_back({untimed[index], false});
        for (NameId name : std::exchange(frameless, {})) path.push_back({name, true, false});
    };
    for (; !open.empty(); open = open.first(open.size() - 1)) {
        const NameId name = open.back() & ~kCountedCaller;
        const size_t end = find_frame(frames, open);
        if (end == 0) {
            frameless.push_back(name);
            continue;
        }
        take_frames(end, name);
        path.push_back({name, true});
        frames = frames.first(end - 1);
    }
    take_frames(0, trace::kLostName);
    std::ranges::reverse(path);
    return path;
}

}  // namespace luge::analysis
