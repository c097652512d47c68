// Records a running program: collects its rings, answers its questions, and demotes its hot functions.
//
// After each round it commits to the journal, and only then acts on the channel: it frees the segments whose
// events are in the file, reuses the areas of ended threads and answers requests. So at any moment the file,
// the journal and the channel together hold every event exactly once.
#pragma once

#include "recorder/collector.h"
#include "recorder/demoter.h"
#include "recorder/module_catalog.h"

namespace luge::recorder {

struct RecorderOptions {
    std::filesystem::path file;  // in the trace's folder
    std::vector<std::string> luge_command;
    Selection selection;
    bool demote = true;
};

class Recorder {
public:
    // Throws an Error if the trace or the channel cannot be made.
    explicit Recorder(RecorderOptions options);

    const ChannelFile& channel() const { return channel_; }
    // Records until `wait_status` has the status of that process. Ring the channel when it has.
    Summary record(int pid, std::vector<std::string> command,
                   const std::function<std::optional<int>()>& wait_status);

private:
    size_t run_round();
    void save();
    void commit();
    Summary finish(int pid, int wait_status);

    Clock clock_;
    const trace::Recording recording_;
    trace::FileWriter writer_;
    ChannelFile channel_;
    Journal journal_;
    Collector collector_;
    ModuleCatalog modules_;
    Dispatcher dispatcher_;
    Demoter demoter_;
    std::vector<Heat> heats_;  // one for each worker, or none if nothing is demoted
    trace::Nanos next_flush_ = 0;
};

}  // namespace luge::recorder
