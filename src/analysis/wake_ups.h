// The rule for who ended a wait for another thread.
//
// The kernel does not say whom an unlock or a signal woke. So a wait is taken to be ended by the last release
// that can have ended it: one of the same object, by another thread, while the wait lasted. releases_during()
// lists those for a single wait. WakeUps sees all waits of an object, and so can rule out the releases that
// went to others.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "analysis/call_stream.h"

namespace luge::analysis {

// A call that may have ended another thread's wait: an unlock, a signal, a broadcast or an arrival at a
// barrier.
struct Release {
    trace::ProcessId process;
    uint64_t object;
    Nanos time;
    trace::TrackId track;

    auto operator<=>(const Release&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct ThreadWait {
    trace::ProcessId process;
    uint64_t object;
    Nanos start;
    Nanos end;
    trace::TrackId track;
};

// Those of the sorted releases that can have ended the wait, in order of time. The last is taken to have done
// so.
std::vector<Release> releases_during(std::span<const Release> releases, const ThreadWait& wait);

// Links releases to waits, from the calls in the order of their starts. An unlock or a signal wakes just one
// waiter, the one that returns first, and a thread that has been signalled is not woken again.
class WakeUps {
public:
    explicit WakeUps(const trace::Trace& trace) : trace_(trace) {}

    // Returns a new link for each wait that this call may end. A later call can take a wait over.
    // The object is read from the call's arguments, unless it is given.
    std::vector<uint64_t> begin(uint32_t lane, const Call& call, std::optional<uint64_t> address = {});
    bool has_waits() const { return !waits_.empty(); }
    // For any call that ends. Returns its link, if it was a wait that some call ended.
    std::optional<uint64_t> end_wait(uint32_t lane, NameId name, Nanos start);
    // The same, but it returns the call that did.
    std::optional<Release> end_wait_with_release(uint32_t lane, NameId name, Nanos start);

private:
    using Object = std::pair<trace::ProcessId, uint64_t>;
    using WaitKey = std::tuple<uint32_t, Nanos, NameId>;
    struct Wait : ThreadWait {
        std::optional<uint64_t> link;
        Release release{};
    };

    const trace::Trace& trace_;
    std::map<WaitKey, Wait> waits_;
    std::map<Object, std::multimap<Nanos, Wait*>> open_;  // by their ends
    uint64_t last_link_ = 0;
};

// The address of the lock or other object in the arguments of a call that awaits or wakes a thread; or 0.
uint64_t object_of(std::string_view arguments);

}  // namespace luge::analysis
