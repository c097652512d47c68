// Whole calls of all threads in the order of their starts, in bounded memory.
//
// Blocks are decoded ahead on all cores and merged by time. When many overlap, each keeps only its next
// calls in memory and is decoded again for the rest.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "analysis/selection.h"
#include "support/progress.h"

namespace luge::analysis {

// A stack on which calls nest: a thread's own, or a fiber's on whichever threads it runs.
struct Lane {
    trace::TrackId track = 0;  // for a fiber, where it was first seen
    trace::StackId stack = 0;
};

struct Call {
    Nanos from = 0;  // where the selection first shows it, which is the order of the stream
    Nanos start = 0;
    Nanos end = 0;
    Nanos paused = 0;
    NameId name = 0;
    trace::StackId stack = 0;
    trace::TrackId track = 0;
    uint32_t lane = 0;
    uint32_t depth = 0;                                 // among the selected calls
    trace::Outcome outcome = trace::Outcome::kUnknown;  // stays so if the trace does not have the end
    bool begins = false;  // false if it was open before the time window, or inherited
    bool inherited = false;

    Nanos duration() const { return end - start - paused; }
    bool is_finished() const { return outcome < trace::Outcome::kUnfinished; }
};

class CallStream {
public:
    static constexpr size_t kBufferedCalls = 256 << 10;

    // The selection must know ends everywhere. Progress is shown under the label, if there is one.
    explicit CallStream(const Selection& selection, std::string label = {},
                        size_t buffered_calls = kBufferedCalls);

    // Null after the last. The call lives until the next one is asked for.
    const Call* next();
    // It grows as lanes are met.
    const std::vector<Lane>& lanes() const { return lanes_; }

private:
    // A run of one block's calls.
    struct Batch {
        size_t block = 0;    // in Selection::blocks()
        size_t skipped = 0;  // the calls before this run
        bool is_last = true;
        std::vector<Call> calls;
        size_t next = 0;
    };
    struct OpenCall {
        Nanos start;
        NameId name;
    };

    static bool is_later(const Batch& a, const Batch& b);
    void fill(Batch& batch, trace::BlockReader& reader) const;
    void admit_blocks();
    void take_earliest();
    bool is_new(Call& call);

    const Selection& selection_;
    const size_t buffered_calls_;
    Progress progress_;
    std::vector<trace::BlockReader> readers_;
    size_t next_block_ = 0;
    std::vector<Batch> heap_;
    Call current_;
    std::vector<Lane> lanes_;
    std::map<std::pair<uint32_t, trace::StackId>, uint32_t> lane_ids_;
    std::vector<std::vector<OpenCall>> open_calls_;  // by lane
};

}  // namespace luge::analysis
