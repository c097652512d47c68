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
    uint32_t nested_depth = 0;                          // among those whose names cross no others
    trace::Outcome outcome = trace::Outcome::kUnknown;  // stays so if the trace does not have the end
    bool begins = false;  // false if it was open before the time range, or inherited
    bool inherited = false;
    std::string_view arguments;  // for trace::read_arguments; with the result

    Nanos duration() const { return end - start - paused; }
    bool is_finished() const { return trace::is_finished(outcome); }
    trace::StackKey stack_key(const trace::Trace& trace) const {
        return trace::StackKey::of(trace.tracks[track].file, track, stack);
    }
};

struct CallNotes {
    std::string_view arguments;
    std::string_view result;
};

class CallStream {
public:
    static constexpr size_t kBufferedCalls = 256 << 10;

    struct OpenCall {
        Nanos start;
        NameId name;
        uint32_t nested_depth;  // of its callees
    };

    // The selection must know ends everywhere. Progress is shown under the label, if there is one.
    explicit CallStream(const Selection& selection, std::string label = {},
                        size_t buffered_calls = kBufferedCalls);

    // Null after the last. The call lives until the next one is asked for.
    const Call* next();
    // The lanes of the calls so far; the list grows as the stream advances.
    const std::vector<Lane>& lanes() const { return lanes_; }
    // The callers of the latest call, outermost first.
    std::span<const OpenCall> callers() const {
        return std::span(open_calls_[current_.lane]).first(current_.depth);
    }
    // How many callers, from the innermost, have outlived a caller since the lane's previous call.
    size_t moved_callers() const { return moved_callers_; }

private:
    // A run of one block's calls.
    struct Batch {
        size_t block = 0;    // in Selection::blocks()
        size_t skipped = 0;  // the calls before this run
        bool is_last = true;
        std::vector<Call> calls;
        std::vector<char> arguments;  // of those calls
        size_t next = 0;
    };

    // The block that a reader decoded last.
    struct Decoded {
        trace::BlockReader reader;
        size_t block = SIZE_MAX;
        std::span<const trace::Span> spans;  // the selected ones
        std::vector<CallNotes> arguments;
        uint64_t last_use = 0;
    };

    static bool is_later(const Batch& a, const Batch& b);
    size_t decode(size_t block, Decoded& decoded) const;
    size_t sharing_blocks(size_t block) const;
    void fill(Batch& batch, const Decoded& decoded, size_t most_calls) const;
    void refill(Batch& batch);
    bool needs_block() const;
    void admit_blocks();
    void take_earliest();
    void advance_heap();
    uint32_t lane_of(const Call& call);
    bool is_new(Call& call);
    bool continues(const Call& call);
    uint32_t depth_below(const OpenCall* caller, NameId name) const;

    const Selection& selection_;
    const size_t buffered_calls_;
    Progress progress_;
    std::vector<Decoded> decoded_;  // one for each core
    uint64_t uses_ = 0;
    size_t next_block_ = 0;
    std::vector<Batch> heap_;
    Call current_;
    uint32_t lane_ = 0;  // of the latest span
    std::string current_arguments_;
    size_t moved_callers_ = 0;
    std::vector<Lane> lanes_;
    std::map<trace::StackKey, uint32_t> lane_ids_;
    std::vector<std::vector<OpenCall>> open_calls_;  // by lane
    std::vector<size_t> first_moved_;                // by lane
};

}  // namespace luge::analysis
