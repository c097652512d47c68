#include "analysis/why/untimed_calls.h"

#include <algorithm>
#include <cmath>

#include "trace/sighting.h"

namespace luge::analysis {
namespace {

using trace::Span;

constexpr size_t kMostCalls = 2048;
constexpr size_t kLeastSamples = 3;
constexpr Nanos kShortestCallNs = 200'000;
constexpr double kChanceOfMistake = 1e-3;  // that any loop in the trace is taken for a call

uint64_t chosen_from(std::span<const trace::Note> notes, const Span& span, uint32_t index) {
    for (const trace::Note& note : std::ranges::equal_range(notes, span.start, {}, &trace::Note::time))
        if (note.type == trace::kWeightNote && note.span == index) return trace::read_weight_note(note.bytes);
    return 0;
}

}  // namespace

UntimedCalls::Look UntimedCalls::look_at(const Sample& sample, trace::TrackId track,
                                         std::span<const Span* const> open) const {
    Look look{.time = sample.time, .cpu_ns = trace::is_on_cpu(sample.state) ? sample.weight : 0};
    if (const std::optional<NameId> counted = evidence_.samples.stub_of(sample);
        counted && marked_[*counted] != 0) {
        look.at = Look::At::kCounting;
        return look;
    }
    std::vector<NameId> names;
    for (const Span* span : open) names.push_back(span->name);
    uint32_t depth = 0;
    bool is_selected = selection_.filter().under.empty();
    for (const Samples::Step& step : evidence_.samples.path_of(sample, names)) {
        is_selected |= selection_.is_root(step.name);
        if (marked_[step.name] == 0) {
            depth += step.is_timed;
            continue;
        }
        const bool is_matched = selection_.filter().where.empty() || (depth > 0 && open[depth - 1]->selected);
        if (step.is_timed || !is_selected || !is_matched) break;
        look.at = Look::At::kInside;
        look.caller_start = depth > 0 ? open[depth - 1]->start : 0;
        look.certain = {.track = track,
                        .from = sample.time,
                        .to = sample.time,
                        .within = step.name,
                        .least_depth = depth};
        if (depth < open.size()) {
            look.certain.from = open[depth]->start;
            look.certain.to = open[depth]->end;
        } else if (sample.state == trace::ThreadState::kBlocked) {
            look.certain.from -= sample.weight;
        }
        break;
    }
    return look;
}

void UntimedCalls::add(const trace::BlockReader& reader, std::span<const Span> spans) {
    const trace::BlockHeader& header = reader.block().header;
    std::vector<Look> looks;
    std::vector<const Span*> open;
    uint32_t next = 0;
    auto go_to = [&](Nanos time) {
        std::optional<uint32_t> timed;
        for (; next < spans.size() && spans[next].from <= time; next++) {
            open.resize(spans[next].depth);
            open.push_back(&spans[next]);
            if (marked_[spans[next].name] != 0) timed = next;
        }
        while (!open.empty() && open.back()->to <= time) open.pop_back();
        if (timed)
            looks.push_back({.at = Look::At::kTimedCall,
                             .time = spans[*timed].from,
                             .chosen_from = chosen_from(reader.notes(), spans[*timed], *timed)});
    };
    for (const Sample& sample : evidence_.samples.between(header.track, header.from, header.to)) {
        go_to(sample.time);
        if (sample.state != trace::ThreadState::kWaiting)
            looks.push_back(look_at(sample, header.track, open));
    }
    if (evidence_.has_samples()) go_to(INT64_MAX);

    const std::scoped_lock lock(mutex_);
    std::vector<Look>& all = looks_[header.track];
    all.insert(all.end(), looks.begin(), looks.end());
    add_sightings(reader, spans);
}

// In traces of version 1, the recorder has noted the slow counted calls itself, as sightings.
void UntimedCalls::add_sightings(const trace::BlockReader& reader, std::span<const Span> spans) {
    using What = trace::Sighting::What;
    for (const trace::Note& note : reader.notes()) {
        if (note.type != trace::kSightingNote) continue;
        const auto sighting = trace::read_sighting(note.bytes, evidence_.trace.files[reader.block().file]);
        if (!sighting || sighting->what == What::kCalling || marked_[sighting->counts[0].name] == 0) continue;
        Stretch stretch{.track = reader.block().header.track,
                        .from = note.time + sighting->delay,
                        .to = note.time + sighting->delay + sighting->length,
                        .within = sighting->counts[0].name,
                        .least_depth = UINT32_MAX};
        if (sighting->what == What::kCaller) {
            const auto before = spans.first(note.span ? *note.span + 1 : 0);
            const auto callee = std::find_if(before.rbegin(), before.rend(), [&](const Span& span) {
                return span.start == note.time - sighting->length && span.end >= note.time;
            });
            if (callee == before.rend()) continue;
            stretch.from = callee->start;
            stretch.to = callee->end;
            stretch.least_depth = callee->depth;
        }
        found_.push_back(stretch);
    }
}

void UntimedCalls::add_runs(std::span<const Look> looks, double counting_share, double samples,
                            Nanos usual_ns) {
    // How rarely calls were chosen is known from the timed calls on either side of a run.
    std::vector<uint64_t> chosen_next(looks.size() + 1);
    for (size_t index = looks.size(); index-- > 0;)
        chosen_next[index] = looks[index].chosen_from > 0 ? looks[index].chosen_from : chosen_next[index + 1];
    uint64_t chosen_last = 0;
    for (size_t first = 0, end = 1; first < looks.size(); first = end++) {
        if (looks[first].chosen_from > 0) chosen_last = looks[first].chosen_from;
        if (looks[first].at != Look::At::kInside) continue;
        while (end < looks.size() && looks[end].at == Look::At::kInside &&
               looks[end].caller_start == looks[first].caller_start &&
               looks[end].certain.least_depth == looks[first].certain.least_depth)
            end++;
        const std::span<const Look> run = looks.subspan(first, end - first);

        // The logarithm of the chance that a loop went unnoticed.
        const auto rarity = static_cast<double>(std::max(chosen_last, chosen_next[end]));
        double unnoticed = 0;
        for (const Look& look : run.subspan(1)) {
            if (look.cpu_ns == 0) continue;
            unnoticed += std::log1p(-counting_share);
            if (rarity > 0)
                unnoticed -= static_cast<double>(look.cpu_ns) / static_cast<double>(usual_ns) / rarity;
        }
        if (run.size() >= kLeastSamples && unnoticed < std::log(kChanceOfMistake / samples)) {
            found_.push_back(run.front().certain);
            found_.back().to = run.back().certain.to;
            continue;
        }
        for (const Look& look : run) {
            const bool is_new = found_.empty() || found_.back().from != look.certain.from;
            if (is_new && look.certain.to - look.certain.from >= kShortestCallNs)
                found_.push_back(look.certain);
        }
    }
}

std::vector<Stretch> UntimedCalls::finish(Nanos usual_ns) {
    // These sums are about fast calls, which the slow ones must not outweigh. The share of the counting code
    // is the chance that the next sample of a run ends it, so the start of each run tells it without bias.
    constexpr size_t kRunStart = 3;
    constexpr size_t kLongestRunTimed = 32;
    double counting = 0;
    double samples = 1;
    double cpu_ns = 0;
    for (auto& [track, looks] : looks_) {
        std::ranges::stable_sort(looks, {}, &Look::time);
        size_t run = 0;  // of samples inside the function, before this one
        for (const Look& look : looks) {
            if (look.at == Look::At::kCounting || look.at == Look::At::kInside) {
                samples += run < kRunStart;
                counting += run < kRunStart && look.at == Look::At::kCounting;
                cpu_ns += run < kLongestRunTimed ? static_cast<double>(look.cpu_ns) : 0;
            }
            run = look.at == Look::At::kInside ? run + 1 : 0;
        }
    }
    // A rarely chosen call finds its probes cold, so the mean by samples may be the better of the two.
    const std::vector<uint64_t> counted = selection_.counted_calls();
    double calls = 1;
    for (NameId name = 0; name < counted.size(); name++)
        calls += marked_[name] != 0 ? static_cast<double>(counted[name]) : 0;
    usual_ns = std::max<Nanos>(std::min(usual_ns, static_cast<Nanos>(std::ceil(cpu_ns / calls))), 1);
    for (const auto& [track, looks] : looks_) add_runs(looks, counting / samples, samples, usual_ns);

    const Filter& filter = selection_.filter();
    std::erase_if(found_, [&](const Stretch& call) {
        return call.from < filter.from.value_or(INT64_MIN) || call.from >= filter.to.value_or(INT64_MAX) ||
               call.to - call.from < filter.min_duration;
    });
    std::ranges::sort(found_, std::greater(),
                      [](const Stretch& call) { return std::pair(call.to - call.from, call.from); });
    found_.resize(std::min(found_.size(), kMostCalls));
    return std::move(found_);
}

}  // namespace luge::analysis
