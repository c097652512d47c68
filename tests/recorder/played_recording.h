// A recorder without a program: the test writes the threads' rings itself, and runs the rounds.
#pragma once

#include <deque>

#include "recorder/drain/collector.h"
#include "trace/scratch_trace.h"
#include "trace/trace.h"

namespace luge::recorder {

// Writes into the first segment of a ring, which holds some 500 records. A tick is a nanosecond.
class PlayedThread {
public:
    PlayedThread();

    void probe(channel::Probe kind, uint64_t stack, trace::Nanos time, uint32_t payload = 0);
    void enter(FunctionId function, uint64_t stack, trace::Nanos time) {
        probe(channel::Probe::kEnter, stack, time, function);
    }
    void exit(uint64_t stack, trace::Nanos time) { probe(channel::Probe::kExit, stack, time); }
    void use_label(uint32_t label, channel::LabelUse use, trace::Nanos time);
    void send(channel::MessageType type, trace::Nanos time, std::string_view bytes);
    template <typename Head>
    void send(channel::MessageType type, trace::Nanos time, const Head& head, std::string_view text) {
        send(type, time, std::string(reinterpret_cast<const char*>(&head), sizeof head).append(text));
    }
    void define_phase(uint32_t label, std::string_view text, trace::Nanos time);
    void write(channel::Record record);

    ThreadBuffer& buffer() { return buffer_; }

private:
    File file_;
    ThreadBuffer buffer_;
    uint32_t offset_ = channel::segment_first_offset(0);
};

// One process, whose module has the functions 0 to 7. They are called f0 to f7 here.
class PlayedRecording {
public:
    static constexpr uint64_t kStackTop = 0x10000;

    PlayedRecording();

    // Its handle is its id.
    PlayedThread& start_thread(int tid, trace::Nanos time, uint64_t fork_token = 0);
    void run_round(trace::Nanos now) { collector_.drain(now, kClock, {}); }
    Collector& collector() { return collector_; }
    const channel::Control& control() const { return channel_.control(); }

    // Runs a last round, and reads the trace back.
    const trace::Trace& finish(trace::Nanos end);
    // Of the finished trace, as `TID NAME START-END` with a dot before the name for each caller.
    std::vector<std::string> calls() const;
    std::vector<std::string> gaps() const;

    static constexpr ClockLine kClock{.steps_per_tick = int64_t{1} << 48};

private:
    testing::ScratchTrace scratch_;
    testing::ScratchFolder folder_;
    ChannelFile channel_;
    Journal journal_;
    LoadedModule module_;
    std::deque<PlayedThread> threads_;
    Collector collector_;
    std::optional<trace::Trace> trace_;
};

}  // namespace luge::recorder
