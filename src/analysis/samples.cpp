#include "analysis/samples.h"

#include <algorithm>

namespace luge::analysis {
namespace {

using trace::Span;

bool is_chosen(const Selection& selection, const trace::TrackInfo& track) {
    return track.type == trace::Track::Type::kSamples && selection.has_owner_of(track.id);
}

}  // namespace

bool has_samples(const Selection& selection) {
    const Filter& filter = selection.filter();
    if (filter.min_duration > 0 ||
        (filter.kinds && !filter.kinds->test(static_cast<size_t>(trace::Kind::kSample))))
        return false;
    return std::ranges::any_of(selection.trace().tracks,
                               [&](const trace::TrackInfo& track) { return is_chosen(selection, track); });
}

SampleMerger::SampleMerger(const Selection& selection, uint32_t levels)
    : selection_(selection), levels_(levels) {
    trace::BlockReader reader(selection.trace());
    for (const trace::Block& block : selection.trace().event_blocks)
        if (is_chosen(selection, selection.trace().tracks[block.header.track])) load(reader, block);
}

// A sample was taken at the end of its period, and its innermost frame is the one without descendants.
void SampleMerger::load(trace::BlockReader& reader, const trace::Block& block) {
    const Filter& filter = selection_.filter();
    const trace::TrackInfo& track = selection_.trace().tracks[block.header.track];
    std::vector<Sample>& samples = by_thread_[track.thread.value_or(track.id)];
    std::vector<NodeId> callers{CallTree::kRoot};
    for (const Span& span : reader.spans(block)) {
        callers.resize(span.depth + 1);
        callers.push_back(stacks_.child(callers.back(), span.name));
        const bool is_whole = span.descendants == 0 && span.outcome == trace::Outcome::kReturned;
        if (is_whole && span.end >= filter.from.value_or(INT64_MIN) &&
            span.end < filter.to.value_or(INT64_MAX))
            samples.push_back({span.end, static_cast<uint32_t>(std::min<Nanos>(span.duration(), UINT32_MAX)),
                               callers.back()});
    }
}

std::vector<NameId> SampleMerger::frames_of(const Sample& sample) const {
    std::vector<NameId> frames;
    for (NodeId id = sample.stack; id != CallTree::kRoot; id = stacks_[id].parent)
        frames.push_back(stacks_[id].name);
    std::ranges::reverse(frames);
    return frames;
}

// A sample lacks the callers that left by a tail call, and those beyond its copy of the stack.
size_t SampleMerger::first_untimed(std::span<const NameId> frames, std::span<const Span* const> open) const {
    const std::vector<trace::Name>& names = selection_.trace().names;
    constexpr size_t kCallersTried = 8;
    for (size_t tried = 1; tried <= std::min(open.size(), kCallersTried); ++tried) {
        const trace::Name& timed = names[open[open.size() - tried]->name];
        for (size_t index = frames.size(); timed.module && index-- > 0;) {
            const trace::Name& sampled = names[frames[index]];
            if (sampled.module == timed.module &&
                (sampled.address == timed.address || sampled.text == timed.text))
                return index + 1;
        }
    }
    return 0;
}

void SampleMerger::hang(CallTree& tree, NodeId parent, uint32_t depth, std::span<const NameId> frames,
                        const Sample& sample) const {
    NodeId node = parent;
    for (NameId name : frames) {
        if (!selection_.has_name(name) || depth++ >= levels_) continue;
        node = tree.child(node, name);
        tree[node].samples++;
        tree[node].total_ns += sample.period_ns;
    }
    if (node != parent) tree[node].self_ns += sample.period_ns;
}

void SampleMerger::add_within(CallTree& tree, const trace::Block& block, std::span<const Span> spans) {
    const auto thread = by_thread_.find(block.header.track);
    if (thread == by_thread_.end()) return;
    std::vector<const Span*> open;
    auto next = spans.begin();
    auto sample = std::ranges::lower_bound(thread->second, block.header.from, {}, &Sample::time);
    for (; sample != thread->second.end() && sample->time < block.header.to; ++sample) {
        for (; next != spans.end() && next->from <= sample->time; ++next) {
            open.resize(next->depth);
            open.push_back(&*next);
        }
        while (!open.empty() && open.back()->to <= sample->time) open.pop_back();
        if (open.empty()) continue;
        sample->is_placed = true;
        if (open.size() >= levels_) continue;
        NodeId parent = CallTree::kRoot;
        for (const Span* span : open) parent = tree.child(parent, span->name);
        const std::vector<NameId> frames = frames_of(*sample);
        hang(tree, parent, open.size(), std::span(frames).subspan(first_untimed(frames, open)), *sample);
    }
}

void SampleMerger::finish(CallTree& tree) const {
    for (const auto& [thread, samples] : by_thread_) {
        for (const Sample& sample : samples) {
            if (sample.is_placed) continue;
            const std::vector<NameId> frames = frames_of(sample);
            const auto root =
                selection_.filter().under.empty()
                    ? frames.begin()
                    : std::ranges::find_if(frames, [&](NameId name) { return selection_.is_root(name); });
            hang(tree, CallTree::kRoot, 0, {root, frames.end()}, sample);
        }
    }

    // By chance, samples may claim more time than their caller has.
    std::vector<uint64_t> claimed(tree.size());
    for (NodeId id = 1; id < tree.size(); id++)
        if (tree[id].samples > 0 && tree[tree[id].parent].samples == 0)
            claimed[tree[id].parent] += tree[id].total_ns;
    std::vector<double> scale(tree.size(), 1);
    for (NodeId id = 1; id < tree.size(); id++) {
        CallTree::Node& node = tree[id];
        if (node.samples > 0) {
            scale[id] = scale[node.parent];
            for (uint64_t* time : {&node.total_ns, &node.self_ns})
                *time = static_cast<uint64_t>(static_cast<double>(*time) * scale[id]);
        } else if (claimed[id] > 0) {
            scale[id] = std::min(static_cast<double>(node.self_ns) / static_cast<double>(claimed[id]), 1.0);
            node.self_ns -= std::min(node.self_ns, claimed[id]);
        }
    }
}

}  // namespace luge::analysis
