// Acts on the messages that threads send: starts, module loads, forks, execs and exits.
#pragma once

#include <map>
#include <memory>

#include "recorder/drain/queues.h"
#include "recorder/drain/ranges.h"
#include "recorder/drain/thread_drain.h"
#include "recorder/modules/module_catalog.h"
#include "recorder/process_table.h"

namespace luge::recorder {

class Dispatcher {
public:
    // A salvage has no catalog, since nobody waits for an answer.
    Dispatcher(ProcessTable& processes, ModuleCatalog* modules, DrainContext& context, Ranges& ranges,
               Queues& queues, const std::vector<std::unique_ptr<ThreadDrain>>& threads)
        : processes_(processes),
          modules_(modules),
          context_(context),
          ranges_(ranges),
          queues_(queues),
          threads_(threads) {}

    // Messages must come in order of time.
    void deliver(ThreadDrain& thread, const Message& message);

    // For a thread that was running when Luge attached, before it is heard of.
    void expect_open_calls(int tid, ParkedFrames frames) { open_at_attachment_[tid] = std::move(frames); }

    // Whether a fork since that time has a child that is yet to be heard of.
    bool awaits_child(trace::Nanos since) const;

private:
    void deliver_from_process(ThreadDrain& thread, TracedProcess& process, const Message& message);
    void start_thread(ThreadDrain& thread, const channel::ThreadStart& start, trace::Nanos time);
    void end_range(ThreadDrain& thread, const channel::RangeEnd& end, trace::Nanos time);
    void load_module(ThreadDrain& thread, const channel::ModuleLoad& load, std::string path);
    void report_failed_patch(const TracedProcess& process, channel::PatchFailed failed, trace::Nanos time);

    ProcessTable& processes_;
    ModuleCatalog* modules_;
    DrainContext& context_;
    Ranges& ranges_;
    Queues& queues_;
    const std::vector<std::unique_ptr<ThreadDrain>>& threads_;
    std::map<int, ParkedFrames> open_at_attachment_;
    std::map<uint64_t, ParkedFrames>
        forks_;  // the calls open at each fork, by its token, until the child starts
};

}  // namespace luge::recorder
