#include "analysis/timeline/call_details.h"

#include <algorithm>

namespace luge::analysis::timeline {
namespace {

using trace::Block;
using trace::Span;

constexpr size_t kMostAnnotatedLeaves = 64;
constexpr size_t kMostAnnotations = 1000;

class CallReader {
public:
    CallReader(const Index& index, const CallKey& key)
        : index_(index), trace_(index.trace()), key_(key), tracks_(index.tracks_of(key.row.lane)) {}

    std::optional<CallDetails> read() {
        for_each_block(key_.time, key_.time, [&](std::span<const Span> spans) { find_span(spans); });
        if (!details_) return std::nullopt;
        const Span& call = details_->span;
        for_each_block(call.start, call.start, [&](std::span<const Span> spans) { find_values(spans); });
        if (trace_.names[call.name].is_phase()) find_annotations();
        return details_;
    }

private:
    // Skips the leaves that are known to have none of the marked names, if there are any.
    void for_each_block(Nanos from, Nanos to, const auto& visit, std::span<const uint8_t> marked = {}) {
        std::string storage;
        size_t leaves = 0;
        for (const Node* leaf : index_.leaves()) {
            if (leaf->from > to || leaves == kMostAnnotatedLeaves) return;
            if (leaf->to < from || !tracks_.contains(leaf->track)) continue;
            if (!marked.empty() && leaf->is_ready &&
                !NameRanges::may_have(leaf->column(Node::kNames, storage), marked, 0, INT64_MAX))
                continue;
            leaves += !marked.empty();
            for (const Block* block : leaf->blocks) {
                if (block->header.to < from || block->header.from > to) continue;
                visit(index_.read(reader_, *block, Index::Ends::kNeeded));
            }
        }
    }

    // Where one call ends as the next begins, the time means the later call. Of calls that begin together, it
    // means the longest, which is the one that is drawn.
    void find_span(std::span<const Span> spans) {
        auto rank = [](const Span& span) { return std::pair(span.from, span.to); };
        for (size_t index = 0; index < spans.size(); index++) {
            const Span& span = spans[index];
            if (span.name != key_.name || span.from > key_.time || span.to < key_.time ||
                row_of(trace_, reader_.block(), span) != key_.row ||
                (details_ && rank(span) <= rank(details_->span)))
                continue;
            details_ = {reader_.block().header.track, key_.row, span, std::vector<Span>(span.depth),
                        lane_of_stack(reader_.block(), span.stack)};
            for (size_t at = index, depth = span.depth; depth > 0; at--)
                if (spans[at].depth < depth) details_->callers[--depth] = spans[at];
        }
    }

    bool is_the_call(const Span& span) const {
        const Span& call = details_->span;
        return span.name == call.name && span.start == call.start && span.end == call.end &&
               span.stack == call.stack;
    }

    void find_values(std::span<const Span> spans) {
        const auto first = std::ranges::find_if(
            spans, [&](const Span& span) { return span.begins_call && is_the_call(span); });
        if (first == spans.end()) return;
        details_->track = reader_.block().header.track;
        std::string notes;
        for (uint32_t type : {trace::kArgumentsNote, trace::kResultNote})
            for (const trace::Note& note : reader_.notes())
                if (note.type == type && note.span == first - spans.begin()) notes += note.bytes;
        details_->arguments = trace::read_arguments(notes);
    }

    void find_annotations() {
        std::vector<uint8_t> marked;
        marked.reserve(trace_.names.size());
        for (const trace::Name& name : trace_.names) marked.push_back(name.role == trace::Role::kAnnotation);
        if (std::ranges::count(marked, 1) == 0) return;
        std::map<NameId, trace::Argument> latest;
        auto visit = [&](std::span<const Span> spans) {
            std::vector<bool> is_own(spans.size());
            std::vector<const Span*> phases{nullptr};  // by depth, the innermost one further out
            for (const Span& span : spans) {
                phases.resize(span.depth + 1);
                const Span* phase = phases.back();
                is_own[&span - spans.data()] =
                    marked[span.name] != 0 && phase != nullptr && is_the_call(*phase);
                phases.push_back(trace_.names[span.name].is_phase() ? &span : phase);
            }
            for (const trace::Note& note : reader_.notes()) {
                if (note.type != trace::kArgumentsNote || !note.span || !is_own[*note.span]) continue;
                for (const trace::Argument& value : trace::read_arguments(note.bytes))
                    if (latest.size() < kMostAnnotations) latest[spans[*note.span].name] = value;
            }
        };
        for_each_block(details_->span.start, details_->span.end, visit, marked);
        for (const auto& [name, value] : latest)
            details_->arguments.emplace_back(value).key = trace_.names[name].text;
    }

    const Index& index_;
    const trace::Trace& trace_;
    const CallKey& key_;
    const std::set<TrackId> tracks_;
    trace::BlockReader reader_{trace_};
    std::optional<CallDetails> details_;
};

}  // namespace

std::optional<CallDetails> describe_call(const Index& index, const CallKey& key) {
    return CallReader(index, key).read();
}

}  // namespace luge::analysis::timeline
