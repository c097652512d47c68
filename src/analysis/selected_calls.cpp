#include "analysis/selected_calls.h"

#include <algorithm>
#include <mutex>

namespace luge::analysis {

SelectedCalls::SelectedCalls(const Selection& selection,
                             const std::function<bool(const trace::Name&)>& is_marked)
    : trace_(selection.trace()) {
    std::vector<bool> marked;
    marked.reserve(trace_.names.size());
    for (const trace::Name& name : trace_.names) marked.push_back(is_marked(name));
    std::mutex mutex;
    selection.for_each_block([&](const trace::BlockReader& reader, std::span<trace::Span> spans, unsigned) {
        const trace::ProcessId process = trace_.tracks[reader.block().header.track].process;
        const std::span<const trace::Span> selected = keep_selected(spans);
        const std::scoped_lock lock(mutex);
        for (const trace::Span& span : selected) {
            if (marked[span.name]) calls_.push_back(CallKey::of(reader.block(), span));
            if (span.depth == 0) stretches_.push_back({process, span.from, span.to});
        }
    });
    std::ranges::sort(calls_);
    std::ranges::sort(stretches_);
}

bool SelectedCalls::has(const Call& call) const {
    return std::ranges::binary_search(calls_, CallKey{call.start, call.name, call.stack_key(trace_)});
}

Nanos SelectedCalls::time_of(trace::ProcessId process, Nanos from, Nanos to) const {
    Nanos time = 0;
    for (const Stretch& stretch : std::ranges::equal_range(stretches_, process, {}, &Stretch::process)) {
        const Nanos end = std::min(stretch.to, to);
        time += std::max<Nanos>(end - std::max(stretch.from, from), 0);
        from = std::max(from, end);
    }
    return time;
}

}  // namespace luge::analysis
