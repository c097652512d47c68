#include "analysis/why/block_view.h"

#include <algorithm>

#include "trace/sighting.h"

namespace luge::analysis {

using trace::Span;
using Node = StretchProfile::Node;

BlockView::BlockView(const Evidence& evidence, const OffCpuTimes& off_cpu, const trace::Block& block,
                     std::span<const Span> spans, std::span<const trace::Note> notes)
    : evidence_(evidence), off_cpu_(off_cpu), block_(block), spans_(spans) {
    for (const trace::Note& note : notes)
        if (note.span) notes_.push_back(&note);
    std::ranges::stable_sort(notes_, {}, &trace::Note::span);
}

StretchProfile BlockView::part_of(const Stretch& stretch) {
    for (; next_ < spans_.size() && spans_[next_].from < stretch.from; next_++) {
        earlier_.resize(spans_[next_].depth);
        earlier_.push_back(next_);
    }
    const trace::BlockHeader& header = block_.header;
    stretch_ = &stretch;
    profile_ = {};
    open_.clear();
    is_ever_off_cpu_ = off_cpu_.within(header.track, stretch.from, stretch.to).sum_ns() > 0;
    samples_ = evidence_.samples.between(header.track, std::max(stretch.from, header.from),
                                         std::min(stretch.to + !stretch.call, header.to));
    for (size_t index : earlier_) add_span(index);
    for (size_t index = next_; index < spans_.size() && spans_[index].from <= stretch.to; index++) {
        add_samples_before(spans_[index].from);
        add_span(index);
    }
    add_samples_before(INT64_MAX);
    return std::move(profile_);
}

BlockView::Open BlockView::place(size_t index) {
    constexpr NodeId kRoot = StretchProfile::kRoot;
    const Span& span = spans_[index];
    Open caller = span.depth > 0 ? open_.back() : Open{0, kOutside, kOutside};
    if (span.from > stretch_->to || span.to < stretch_->from) return {index, kOutside, kOutside};
    if (caller.node == kOutside) {
        const bool is_the_call =
            span.name == stretch_->call && span.start == stretch_->from && span.stack == stretch_->stack;
        if (is_the_call) return {index, kRoot, kRoot};
        if (stretch_->call || span.depth != stretch_->least_depth) return {index, kOutside, kOutside};
        caller = {0, kRoot, kRoot};
    }
    PathTree<Node>& tree = profile_.tree;
    if (!evidence_.is_always_timed(span.name))
        return {index, tree.child(caller.node, span.name), caller.exact};
    const NodeId id = tree.child(caller.exact, span.name);
    tree[id].is_exact = true;
    if (tree[id].via.empty())
        for (NodeId at = caller.node; at != caller.exact; at = tree[at].parent)
            tree[id].via.insert(tree[id].via.begin(), tree[at].name);
    return {index, id, id};
}

void BlockView::add_span(size_t index) {
    const Span& span = spans_[index];
    open_.resize(span.depth, {index, kOutside, kOutside});
    const NodeId caller = span.depth > 0 ? open_.back().node : kOutside;
    const NodeId id = open_.emplace_back(place(index)).node;
    if (id == kOutside) {
        // A stretch that is no call takes the notes of the innermost call around it, for its own time.
        if (!stretch_->call && span.depth + 1 == stretch_->least_depth)
            add_notes(index, StretchProfile::kRoot, false);
        return;
    }

    const Nanos from = std::max(span.from, stretch_->from);
    const Nanos to = std::min(span.to, stretch_->to);
    const Times time = Times::of(
        to - from, is_ever_off_cpu_ ? off_cpu_.within(block_.header.track, from, to) : OffCpuTime());

    const bool begins = span.begins_call && span.start >= stretch_->from;
    const Nanos probe_ns = begins ? evidence_.probe_ns[span.name] : 0;
    const Times probe{.work_ns = -probe_ns, .luge_ns = probe_ns};
    Node& node = profile_.tree[id];
    node.own.add(time);
    node.own.add(probe);
    node.timed_ns += to - from;
    node.calls += span.begins_call;
    node.weighted_calls += span.begins_call;
    if (id != StretchProfile::kRoot) {
        Times& callers = profile_.tree[caller != kOutside ? caller : StretchProfile::kRoot].own;
        callers.add(time, -1);
        callers.add(probe);
    }

    const SingleCall call{block_.header.track, span.start, std::max(span.start, stretch_->from),
                          std::min(span.end, stretch_->to)};
    const bool is_longest = evidence_.trace.names[span.name].activity != trace::Activity::kNone &&
                            span.begins_call && call.length() >= node.longest.length();
    if (is_longest) node.longest = call;
    constexpr Nanos kShortestSightingNs = 100'000;
    if (is_longest || !node.is_exact || call.length() >= kShortestSightingNs)
        add_notes(index, id, is_longest);
}

void BlockView::add_notes(size_t index, NodeId id, bool is_longest) {
    const std::optional<uint32_t> span = index;
    for (const trace::Note* note : std::ranges::equal_range(notes_, span, {}, &trace::Note::span)) {
        Node& node = profile_.tree[id];
        if (is_longest && (note->type == trace::kArgumentsNote || note->type == trace::kResultNote))
            node.longest.arguments += note->bytes;
        if (note->type == trace::kWeightNote && id != StretchProfile::kRoot)
            node.weighted_calls += trace::read_weight_note(note->bytes) - 1;
        if (note->type == trace::kSightingNote) add_sighting(*note, id);
    }
}

void BlockView::add_sighting(const trace::Note& note, NodeId host) {
    const auto sighting = trace::read_sighting(note.bytes, evidence_.trace.files[block_.file]);
    if (!sighting || sighting->what == trace::Sighting::What::kCaller) return;
    const Nanos from = note.time + sighting->delay;
    const Nanos to = from + sighting->length;
    const trace::Count& seen = sighting->counts[0];
    if (to < stretch_->from || from > stretch_->to || seen.name == stretch_->within) return;
    const NodeId leaf = profile_.tree.child(host, seen.name);
    profile_.tree[leaf].weighted_calls += seen.calls;
    profile_.add_sighting(host, leaf, to - from - off_cpu_.within(block_.header.track, from, to).sum_ns());
}

void BlockView::add_samples_before(Nanos time) {
    for (; !samples_.empty() && samples_.front().time < time; samples_ = samples_.subspan(1))
        add_sample(samples_.front());
}

void BlockView::add_sample(const Sample& sample) {
    const bool is_luges = sample.owner != trace::CodeOwner::kProgram;
    // A wait for a CPU is reported only once it is over, and perhaps in a later call.
    if ((sample.state == trace::ThreadState::kWaiting && !is_luges) || sample.weight <= sample.cost ||
        evidence_.trace.names[evidence_.samples.innermost(sample)].meaning == trace::Meaning::kUnattributed)
        return;
    std::vector<NameId> names;
    for (const Open& open : open_) {
        if (spans_[open.span].to <= sample.time) break;
        names.push_back(spans_[open.span].name);
    }
    NodeId host = names.empty() ? kOutside : open_[names.size() - 1].node;
    if (host == kOutside && stretch_->call) return;
    if (host == kOutside) host = StretchProfile::kRoot;

    if (is_luges) return profile_.add_samples(host, SampleGroup::of(host, sample));

    PathTree<Node>& tree = profile_.tree;
    std::vector<NameId> frames;  // since the last exact call, or the start of the stretch
    size_t untimed = 0;          // how many of the frames came since the last timed call
    size_t depth = 0;
    bool is_inside = !stretch_->call && !stretch_->within;
    for (const Samples::Step& step : evidence_.samples.path_of(sample, names)) {
        const NodeId id = step.is_timed ? open_[depth++].node : kOutside;
        if (id != kOutside && tree[id].is_exact) {
            // A library call's probe may lie in an inner function, and its own frame is then no caller.
            std::erase_if(frames, [&](NameId name) {
                return evidence_.trace.names[name].kind == trace::Kind::kLibrary;
            });
            if (id != StretchProfile::kRoot && frames.size() > tree[id].via.size()) tree[id].via = frames;
            frames.clear();
        } else if (is_inside) {
            frames.push_back(step.name);
        }
        untimed = step.is_timed || !is_inside ? 0 : untimed + 1;
        is_inside |= id != kOutside || step.name == stretch_->within;
    }
    NodeId leaf = host;
    for (NameId name : std::span(frames).last(untimed)) leaf = tree.child(leaf, name);
    profile_.add_samples(host, SampleGroup::of(leaf, sample));
}

}  // namespace luge::analysis
