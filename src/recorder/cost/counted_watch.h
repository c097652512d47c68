// Keeps an eye on one thread's counted calls, which leave no record, so that a slow one does not go unseen.
//
// While the thread writes nothing, its counters tell whether it is making counted calls or is stuck after
// entering one. And a timed call that lasts has a return address, which tells whether counted code made it.
#pragma once

#include <optional>
#include <vector>

#include "recorder/drain/stack_builder.h"
#include "recorder/traced_process.h"
#include "trace/sighting.h"

namespace luge::recorder {

class CountedWatch {
public:
    struct Look {
        trace::Nanos time;
        uint32_t last_place;
        std::vector<uint64_t> counters;
    };

    // For a thread that has written nothing since its last counted call. Returns whether it is worth looking
    // again soon.
    bool look_at_counters(Look look, const FunctionTable& functions, trace::TrackWriter& writer);
    // Writes what was seen. Call it before the thread's next event.
    void end_silence(const FunctionTable& functions, trace::TrackWriter& writer);

    // The builder must have all that the thread wrote before `now`.
    void look_at_callers(trace::Nanos now, const TracedProcess& process, StackBuilder& builder);

private:
    struct Suspect {
        trace::Frame frame;
        trace::NameId caller;
    };

    void write_sighting(const FunctionTable& functions, trace::TrackWriter& writer) const;

    // The first and the latest of a run of looks that all saw progress, or all saw none.
    std::optional<Look> first_;
    std::optional<Look> latest_;
    bool is_stuck_ = false;

    trace::Nanos examined_until_ = INT64_MIN;  // the start of the latest call whose caller was looked for
    std::vector<Suspect> suspects_;
};

}  // namespace luge::recorder
