// How `luge snapshot` gets a running recorder to write out all that it has: both ends of the exchange.
//
// The client opens the trace's file and adds one to a counter in the channel. Once the recorder has read
// every ring up to that moment, it writes everything out and answers with the file's length. The client makes
// the copy itself, so the recorder takes no path or other order from memory that programs can write.
#pragma once

#include "recorder/base/channel_file.h"
#include "trace/window_copy.h"

namespace luge::recorder {

// The recorder's end.
class SnapshotResponder {
public:
    explicit SnapshotResponder(const ChannelFile& channel) : answer_(channel.control().snapshot) {}

    void note_requests(uint32_t requests, trace::Nanos now);
    bool waits() const { return asked_at_.has_value(); }
    bool is_due(trace::Nanos horizon) const { return asked_at_ && horizon >= *asked_at_; }
    void answer(const trace::FilePrefix& written);

private:
    channel::SnapshotAnswer& answer_;
    uint32_t request_ = 0;
    std::optional<trace::Nanos> asked_at_;
};

// The client's end. Everything here throws an Error.
class RunningRecorder {
public:
    // Takes the id of a `luge record`, or of a process that one traces.
    explicit RunningRecorder(int pid);

    const std::filesystem::path& trace_file() const { return trace_file_; }
    // Returns a prefix of the file that has every event up to this call.
    trace::FilePrefix ask(std::chrono::nanoseconds timeout) const;

private:
    void check_alive() const;

    int pid_;  // of the recorder
    std::filesystem::path trace_file_;
    Mapping head_;  // of the channel
};

}  // namespace luge::recorder
