#include "analysis/call_values.h"

#include <fmt/format.h>

#include <mutex>

#include "support/error.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/spelling.h"

namespace luge::analysis {
namespace {

using trace::Span;

// By span, the innermost phase around it.
std::vector<const Span*> phases_around(const trace::Trace& trace, std::span<const Span> spans) {
    std::vector<const Span*> phases;
    phases.reserve(spans.size());
    std::vector<const Span*> by_depth{nullptr};
    for (const Span& span : spans) {
        by_depth.resize(span.depth + 1);
        phases.push_back(by_depth.back());
        by_depth.push_back(trace.names[span.name].is_phase() ? &span : by_depth.back());
    }
    return phases;
}

}  // namespace

void for_each_value(const trace::Trace& trace,
                    const std::function<bool(const CallKey&, std::string_view key)>& is_wanted,
                    const std::function<void(const CallKey&, const trace::Argument&)>& visit) {
    std::vector<trace::BlockReader> readers = trace::readers_for_workers(trace);
    std::mutex mutex;
    Progress progress("Reading the values", trace.event_blocks.size());
    parallel_for(trace.event_blocks.size(), [&](size_t index, unsigned worker) {
        const trace::Block& block = trace.event_blocks[index];
        progress.add(1);
        if (trace.tracks[block.header.track].is_background()) return;
        const std::span<const Span> spans = readers[worker].spans(block);
        std::vector<const Span*> phases;
        std::vector<std::pair<CallKey, trace::Argument>> found;
        for (const trace::Note& note : readers[worker].notes()) {
            if (!note.span || (note.type != trace::kArgumentsNote && note.type != trace::kResultNote))
                continue;
            const trace::Name& name = trace.names[spans[*note.span].name];
            const bool is_annotation = name.role == trace::Role::kAnnotation;
            if (is_annotation && phases.empty()) phases = phases_around(trace, spans);
            const Span* owner = is_annotation ? phases[*note.span] : &spans[*note.span];
            if (owner == nullptr) continue;
            const CallKey call = CallKey::of(block, *owner);
            size_t position = 0;
            for (trace::ArgumentReader reader(note.bytes); reader.next(); position++) {
                const std::string_view key = is_annotation ? std::string_view(name.text) : reader.key;
                if (!is_wanted(call, key)) continue;
                found.emplace_back(call, trace::read_arguments(note.bytes)[position]).second.key = key;
            }
        }
        const std::scoped_lock lock(mutex);
        for (const auto& [call, argument] : found) visit(call, argument);
    });
}

void refuse_unknown_key(const trace::Trace& trace, std::string_view option, const std::string& key) {
    constexpr size_t kMostListed = 20;
    std::set<std::string, std::less<>> known;
    std::mutex mutex;
    auto note_key = [&](const CallKey&, std::string_view other) {
        const std::scoped_lock lock(mutex);
        if (!known.contains(other)) known.emplace(other);
        return false;
    };
    for_each_value(trace, note_key, {});
    std::vector<std::string> keys(known.begin(), known.end());
    const std::string cause =
        fmt::format("{}: no call in {} has a value '{}'", option, trace.path.string(), key);
    if (const std::string meant = nearest_word(key, keys); !meant.empty())
        throw Error("{}; did you mean '{}'?", cause, meant);
    if (keys.empty()) throw Error("{}; record it with --args", cause);
    keys.resize(std::min(keys.size(), kMostListed));
    throw Error("{}; record it with --args, or choose among {}", cause, fmt::join(keys, ", "));
}

}  // namespace luge::analysis
