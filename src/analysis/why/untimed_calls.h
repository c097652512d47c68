// Finds slow calls of a demoted function among those that were only counted.
//
// Samples that stay in the function may be one slow call, or a loop of fast ones. But a loop gives itself
// away: sooner or later, one of its calls is chosen to be timed, or a sample lands in the code that counts
// them.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "analysis/why/evidence.h"
#include "analysis/why/stretch_profile.h"

namespace luge::analysis {

class UntimedCalls {
public:
    UntimedCalls(const Evidence& evidence, const Selection& selection, std::span<const uint8_t> marked_names)
        : evidence_(evidence), selection_(selection), marked_(marked_names) {}

    // Takes one block of a traced thread. Blocks may come in any order, and from several workers at once.
    void add(const trace::BlockReader& reader, std::span<const trace::Span> spans);
    // The longest counted calls, each as far as it was seen. Most calls take under `usual_ns`.
    std::vector<Stretch> finish(Nanos usual_ns);

private:
    // One observation of a thread: a sample, or the function's last timed call before a sample.
    struct Look {
        enum class At : uint8_t { kElsewhere, kInside, kCounting, kTimedCall };
        At at = At::kElsewhere;
        Nanos time = 0;
        Nanos cpu_ns = 0;
        uint64_t chosen_from = 0;  // of a timed call, if it was chosen
        Nanos caller_start = 0;    // of the innermost timed call around the function
        Stretch certain;           // the call lasted at least this long
    };

    Look look_at(const Sample& sample, trace::TrackId track, std::span<const trace::Span* const> open) const;
    void add_sightings(const trace::BlockReader& reader, std::span<const trace::Span> spans);
    void add_runs(std::span<const Look> looks, double counting_share, double samples, Nanos usual_ns);

    const Evidence& evidence_;
    const Selection& selection_;
    const std::span<const uint8_t> marked_;
    std::mutex mutex_;
    std::map<trace::TrackId, std::vector<Look>> looks_;
    std::vector<Stretch> found_;
};

}  // namespace luge::analysis
