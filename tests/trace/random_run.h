// A seeded, random run of threads and fibers: written as a trace in small blocks, and kept as plain lists
// from which a test can work out any answer naively.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "trace/scratch_trace.h"

namespace luge::testing {

struct TrueCall {
    std::string name;
    trace::TrackId track = 0;  // where it began
    trace::StackId stack = 0;
    std::vector<size_t> callers;  // outermost first, as indices of calls
    trace::Nanos start = 0;
    trace::Nanos end = 0;
    trace::Nanos running = 0;
    trace::Outcome outcome = trace::Outcome::kUnknown;
    bool inherited = false;
};

// A time during which a track's stack does not change.
struct Stretch {
    trace::TrackId track = 0;
    trace::Nanos from = 0;
    trace::Nanos to = 0;
    std::vector<size_t> open;
};

class RandomRun {
public:
    static constexpr trace::TrackId kTracks = 3;

    explicit RandomRun(unsigned seed, bool drops_calls = true);

    const std::filesystem::path& folder() const { return trace_.folder(); }
    std::filesystem::path path() const { return trace_.path(); }

    std::vector<TrueCall> calls;  // in the order in which they began
    std::vector<Stretch> stretches;
    trace::Nanos now = 0;

private:
    struct Stack {
        trace::StackId id = 0;
        std::vector<size_t> open;
        bool is_running = false;
    };
    struct Thread {
        Stack* stack = nullptr;
        trace::Nanos last = 0;
    };

    size_t below(size_t limit) { return random_() % limit; }
    ScratchTrace::Settings settings();
    void advance(trace::TrackId track, bool may_stand_still);
    void enter(trace::TrackId track);
    void exit(trace::TrackId track, trace::Ending ending);
    void drop(trace::TrackId track);
    void switch_to(trace::TrackId track, Stack& stack);
    void inherit(trace::TrackId track);
    void resume(trace::TrackId track);

    std::mt19937_64 random_;
    uint32_t step_ = 1;
    ScratchTrace trace_;
    std::vector<Stack> stacks_;
    std::vector<Thread> threads_;
    bool entered_last_ = false;
};

}  // namespace luge::testing
