// Tells which call ended each wait for another thread, from the calls in the order of their starts.
//
// The kernel does not say whom an unlock or a signal woke. It is taken to be the waiter that returns first.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/call_stream.h"

namespace luge::analysis {

class WakeUps {
public:
    explicit WakeUps(const trace::Trace& trace) : trace_(trace) {}

    // Returns a new link for each wait that this call may end. A later call can take a wait over.
    // The object is read from the call's arguments, unless it is given.
    std::vector<uint64_t> begin(uint32_t lane, const Call& call, std::optional<uint64_t> address = {});
    bool has_waits() const { return !waits_.empty(); }
    // For any call that ends. Returns its link, if it was a wait that some call ended.
    std::optional<uint64_t> end_wait(uint32_t lane, NameId name, Nanos start);

private:
    using Object = std::pair<trace::ProcessId, uint64_t>;
    using WaitKey = std::tuple<uint32_t, Nanos, NameId>;
    struct Wait {
        Object object;
        Nanos end;
        std::optional<uint64_t> link;
    };

    const trace::Trace& trace_;
    std::map<WaitKey, Wait> waits_;
    std::map<Object, std::multimap<Nanos, Wait*>> open_;  // by their ends
    uint64_t last_link_ = 0;
};

// The address of the lock or whatever else a call of that activity is about; or 0.
uint64_t object_of(std::string_view arguments);

}  // namespace luge::analysis
