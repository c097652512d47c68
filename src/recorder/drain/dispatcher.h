// The one place that acts on the messages of threads.
#pragma once

#include <map>

#include "recorder/drain/queues.h"
#include "recorder/drain/ranges.h"
#include "recorder/drain/traced_thread.h"
#include "recorder/modules/module_catalog.h"
#include "recorder/processes/process_table.h"

namespace luge::recorder {

struct Message {
    channel::MessageType type;
    trace::Nanos time;
    std::string_view bytes;
};

// What a message changes besides its thread's track.
enum class Reach : uint8_t {
    kThread,   // nothing, so it may be delivered while other rings are being drained
    kLabels,   // the table of labels; a salvage may safely define one a second time
    kLanes,    // the tracks of ranges and of devices' queues
    kProcess,  // the table of processes, or other threads
};
Reach reach_of(channel::MessageType type);

struct OpenAtAttachment {
    ParkedFrames frames;
    std::vector<trace::Argument> wait;  // what the thread is blocked on, if that is known
    bool is_wait_open = false;          // that is the innermost of the frames
};

class Dispatcher {
public:
    // The dispatcher appends each thread that starts to `threads`.
    Dispatcher(ProcessTable& processes, DrainContext& context, Ranges& ranges, Queues& queues,
               std::vector<TracedThread*>& threads)
        : processes_(processes), context_(context), ranges_(ranges), queues_(queues), threads_(threads) {}

    // Sets the catalog that answers requests for modules. A salvage has none, since no thread waits for one.
    void answer_from(ModuleCatalog& modules) { modules_ = &modules; }

    // Messages that reach beyond their threads must come one at a time, in order of time. Returns false, and
    // does nothing, if the message uses a label that is not known yet.
    bool deliver(TracedThread& thread, const Message& message);

    // Gives the open calls of a thread that was running when Luge attached. It inherits them when it starts.
    void expect_open_calls(int tid, OpenAtAttachment open) { open_at_attachment_[tid] = std::move(open); }

    // Whether a fork since that time has a child that has not announced itself yet.
    bool awaits_child(trace::Nanos since) const;

private:
    void deliver_before_start(TracedThread& thread, const Message& message);
    // Returns false if the message makes no sense.
    bool deliver_after_start(TracedThread& thread, const Message& message);
    void name_thread(const TracedProcess& process, const channel::ThreadName& named);
    void start_thread(TracedThread& thread, const channel::ThreadStart& start, trace::Nanos time);
    void add_open_wait(ThreadTrack& track, const OpenAtAttachment& open, trace::Nanos time);
    bool end_range(TracedThread& thread, const channel::RangeEnd& end, trace::Nanos time);
    void load_module(TracedThread& thread, const channel::ModuleLoad& load, std::string path);
    void report_failed_patch(const TracedProcess& process, channel::PatchFailed failed, trace::Nanos time);

    ProcessTable& processes_;
    ModuleCatalog* modules_ = nullptr;
    DrainContext& context_;
    Ranges& ranges_;
    Queues& queues_;
    std::vector<TracedThread*>& threads_;
    std::map<int, OpenAtAttachment> open_at_attachment_;
    // The calls that were open at each fork, by its token, until the child starts.
    std::map<uint64_t, ParkedFrames> forks_;
};

}  // namespace luge::recorder
