// Goes through one thread's ring, and hands each record to its reader.
//
// Calls concern this thread alone, so many rings can be drained at once. Some messages and the switches
// between stacks concern others too. Draining stops at such a record until it has its *turn*: the collector
// takes those of all threads one by one, in order of time.
#pragma once

#include "recorder/drain/dispatcher.h"
#include "recorder/drain/thread_checkpoint.h"

namespace luge::recorder {

class ThreadDrain {
public:
    ThreadDrain(ThreadBuffer& buffer, DrainContext& context, Dispatcher& dispatcher)
        : dispatcher_(dispatcher),
          ring_(buffer),
          thread_(buffer, ring_, context),
          checkpoint_(thread_, ring_) {}

    // Notes how far the thread has got, and whether it has ended. Returns roughly how many records wait.
    size_t poll();
    // Reads on until the ring is empty or a record needs its turn. The meter may be null.
    void drain(CallMeter* meter);
    // The time of the record that waits for its turn, if one does.
    std::optional<trace::Nanos> waiting_since() const { return waiting_since_; }
    void take_turn();

    // When the thread was first seen to have ended.
    std::optional<trace::Nanos> ended_by() const { return ended_by_; }
    bool lags() const { return ring_.lags(); }
    bool is_exhausted() const { return ended_by_ && !waiting_since_ && !ring_.lags(); }
    bool has_grown() const { return ring_.cursor().sequence > 0; }

    TracedThread& thread() { return thread_; }
    ThreadCheckpoint& checkpoint() { return checkpoint_; }

private:
    enum class Turn : uint8_t { kMessage, kStackSwitch, kLabel };

    // A result is the number of records consumed, which is none if the first needs its turn.
    size_t read_message(std::span<const channel::Record> run, channel::Record first);
    size_t read_other(channel::Record record);
    size_t wait_for(Turn turn, trace::Nanos time);
    size_t wait_for_label(trace::Nanos time, size_t records);

    Dispatcher& dispatcher_;
    RingReader ring_;
    TracedThread thread_;
    ThreadCheckpoint checkpoint_;
    std::optional<trace::Nanos> ended_by_;
    std::optional<trace::Nanos> waiting_since_;
    Turn turn_ = Turn::kMessage;
    trace::Nanos label_delay_ = 0;  // how far the next record's turn is put off, for an unknown label
};

}  // namespace luge::recorder
