// Finds the partners of MPI calls, and when each of them arrived.
//
// A partner holds a call up in two ways. It may not have started its part yet: the send, or its call of the
// collective operation. Or it has, but computes meanwhile, and most libraries advance a transfer only while
// the rank is inside MPI. Its arrival is then the last time that it entered MPI with the operation still
// open.
#pragma once

#include <map>
#include <memory>
#include <queue>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "analysis/call_tree.h"
#include "trace/communication.h"

namespace luge::analysis {

using trace::Nanos;

constexpr int kNoRank = -1;

struct Arrival {
    int rank = kNoRank;
    Nanos time = INT64_MIN;
};

// An outermost MPI call; or a loop of polls that found nothing, with the call that ends it.
struct MpiCall {
    int rank = 0;
    trace::TrackId track = 0;
    NodeId path = 0;
    Nanos start = 0;
    Nanos end = 0;
    Nanos entry = 0;    // when the rank came into MPI for it, which a loop that only waits does once
    Nanos counted = 0;  // its time in calls that no other thread's call has covered
    Nanos idle = 0;     // and between its polls, without computing
    bool is_finished = true;
    bool is_outside = false;  // it starts or ends a part in the job, so its own work is no transfer
    bool is_barrier = false;
    uint64_t collective = 0;  // of a barrier, which that many ranks come to
    int ranks = 0;
    bool needs_nobody = false;
    uint32_t needs = 0;  // the messages and operations that it is known to be about
    uint32_t met = 0;    // those of which the trace has all partners
    Arrival sender;      // of the latest message that it needs, late or not
    Arrival started;     // the partner that was late to start its part
    Arrival advanced;    // the last to come back into MPI, or to start at all

    // Whether all that could have made it wait is known.
    bool is_explained() const { return needs_nobody || (needs > 0 && met >= needs); }
    void note(Arrival& latest, Arrival arrival) const;
};

// Calls come in the order of their starts. Whatever may yet turn out to be late holds on to the waiting call,
// so that is complete when the last lets go.
using Waiter = std::shared_ptr<MpiCall>;

class RankMatcher {
public:
    using Communication = trace::Communication;

    // Comes before anything that happens at that time.
    void advance_to(Nanos time);
    void enter(int rank, Nanos time);
    // The rank is in MPI for this time. It comes after what the call joins.
    void stay(int rank, Nanos from, Nanos to);

    void join(const Waiter& call, Nanos time, const Communication& collective);
    void add_to_window(uint64_t window, int rank) { windows_[window].push_back(rank); }
    void access_remote(const Waiter& call, const Communication& access, bool unlocks);
    // An instant or a point of a flow within the call.
    void add_instant(const Waiter& call, trace::Meaning meaning, Nanos time, const Communication& arguments);
    // Lets go of all calls.
    void finish();

    uint64_t matched_messages = 0;
    uint64_t unmatched_messages = 0;
    uint64_t early_messages =
        0;  // matched ones that were received before they were sent, by the trace's clocks

private:
    struct Message {
        int sender = 0;
        int receiver = kNoRank;
        Nanos sent = 0;
        bool is_signal = false;
        bool is_open = false;  // its send has a request that is not complete
        Nanos sender_entry = INT64_MIN;
        std::optional<Nanos> receiver_entry;  // of the call that has received it
        uint32_t holds = 0;                   // by calls that have not ended
        Waiter awaiting;                      // the sender's call, until the message is received
    };
    struct Stay {
        Nanos from = 0;
        Nanos to = 0;
    };
    struct Party {
        std::optional<Nanos> arrival;
        Stay held;  // as the rank had it then
        Nanos entry = INT64_MIN;
        std::vector<int> partners;  // if empty, it needs all
    };
    struct Operation {
        int ranks = 0;
        uint32_t holds = 0;  // by calls that have not ended, and by requests
        std::vector<Arrival> arrivals;
        Arrival last_entry;
        std::unordered_map<int, Party> parties;
        std::vector<Waiter> waiters;
    };
    struct Rank {
        Nanos entry = INT64_MIN;
        Stay held;                                       // its latest stay in MPI that is long for its age
        std::vector<uint64_t> operations;                // that it has a request for
        std::map<uint64_t, std::set<int>> open_targets;  // by window
    };
    struct Releases {
        Arrival any;
        Arrival exclusive;
    };
    // What is to be settled when a call ends.
    struct Ending {
        enum class Of : uint8_t { kSend, kOperation, kAccess };
        Nanos time;
        Waiter call;
        Of of;
        uint64_t id;  // of the message, the operation or the window
        std::optional<int> target;
        Communication::Lock lock = Communication::Lock::kNone;
        bool unlocks = false;

        bool operator<(const Ending& other) const { return time > other.time; }
    };
    using Messages = std::unordered_map<uint64_t, Message>;

    void send(const Waiter& call, Nanos time, const Communication& point, bool is_signal);
    void receive(const Waiter& call, const Communication& point, bool is_signal);
    void await_send(const Waiter& call, const Communication& awaited);
    void settle_send(const Ending& ending);
    void forget_if_done(Messages::iterator message);
    void forget_old_messages(Nanos time);

    Operation& arrive(int rank, Nanos time, const Communication& collective);
    void await_operation(const Waiter& call, uint64_t id, Operation& operation);
    void complete_operation(const Waiter& call, const Communication& awaited);
    void settle_operation(const Ending& ending);
    static void close(Operation& operation);
    void close_operations();

    void settle_access(const Ending& ending);

    std::unordered_map<int, Rank> ranks_;
    std::priority_queue<Ending> endings_;
    Messages messages_;
    std::unordered_set<uint64_t> unsent_;  // the ids of messages that have only been received
    std::unordered_map<uint64_t, Operation> operations_;
    size_t pending_arrivals_ = 0;
    std::unordered_map<uint64_t, std::vector<int>> windows_;  // their members
    std::map<std::pair<uint64_t, int>, Releases> releases_;   // by window and target
};

}  // namespace luge::analysis
