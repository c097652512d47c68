// What calls and samples add up to, by call path. A profile-only recording keeps this in place of its events.
//
// These are measurements on the real clock, with nothing estimated or taken out. So a reader makes the same
// profile of them as of the events.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/layout.h"
#include "trace/sample_note.h"

namespace luge::trace {

// How the waits of one place behaved, each within an *iteration*: a call that a thread's loop makes.
struct WaitVotes {
    uint64_t all_ns = 0;
    uint64_t paced_ns = 0;       // they only let time pass until the next iteration was due
    uint64_t like_first_ns = 0;  // in waits for the same thing as their iteration's first
    uint64_t main_thread_ns = 0;
    uint64_t files_ns = 0;
    uint64_t iterations = 0;
    uint64_t leading_iterations = 0;  // that began with the wait
    uint64_t empty_iterations = 0;    // that did nothing else

    void add(const WaitVotes& more);
};

// Paths and frames are numbered from 1, and each comes after its parent. 0 stands for none.
struct Sums {
    struct Path {
        uint32_t parent = 0;
        NameId name = 0;
        uint64_t calls = 0;
        uint64_t total_ns = 0;
        uint64_t blocked_ns = 0;  // this and the next are without the callees'
        uint64_t waiting_ns = 0;
        uint64_t counted_calls = 0;  // that its chosen calls stand for
    };
    // How a path hangs under its parent, and on how many calls its counted ones rest.
    struct Link {
        enum class Kind : uint8_t { kDirect, kUnknownCaller, kCountedCaller };

        Kind kind = Kind::kDirect;
        uint64_t chosen_calls = 0;
    };
    struct Frame {
        uint32_t parent = 0;
        NameId name = 0;
    };
    // Samples with the same stack and state, taken while the same timed calls were open.
    struct Samples {
        uint32_t path = 0;
        uint32_t frame = 0;  // the innermost
        ThreadState state = ThreadState::kUser;
        CodeOwner owner = CodeOwner::kProgram;
        bool is_beside_stub = false;
        uint64_t count = 0;
        uint64_t weight_ns = 0;  // without the cost of taking them
        uint64_t cost_ns = 0;
        double squared_weight = 0;
    };
    // Likewise, of a performance event.
    struct Events {
        uint32_t path = 0;
        uint32_t frame = 0;
        CodeOwner owner = CodeOwner::kProgram;
        EventCount sum;
        uint64_t samples = 0;
        double squared_count = 0;
    };
    // Of one name's timed calls. A chosen call counts as many times as it weighs, except in `timed_calls`.
    struct Durations {
        struct Bucket {
            uint32_t index = 0;
            uint64_t calls = 0;
        };
        static constexpr uint32_t kBuckets = 64 << 5;  // 32 to each doubling

        NameId name = 0;
        uint64_t timed_calls = 0;
        uint64_t sum = 0;
        uint64_t min = 0;
        uint64_t max = 0;
        __uint128_t sum_of_squares = 0;
        std::vector<Bucket> buckets;  // in order, and none empty
    };
    struct Waits {
        NameId iteration = 0;
        NameId wait = 0;
        NameId caller = 0;
        WaitVotes votes;
    };

    std::vector<Path> paths;
    std::vector<Frame> frames;
    std::vector<Samples> samples;
    std::vector<Durations> durations;
    std::vector<Waits> waits;
    std::vector<Events> events;
    std::vector<Link> links;  // one for each path
};

// In both functions, `names` maps the ids that come in to those that go out.
void append_sums_block(std::string& out, BlockHeader header, const Sums& sums, std::span<const NameId> names);
// Throws DamagedBlock.
Sums read_sums(std::string_view payload, std::span<const NameId> names);

}  // namespace luge::trace
