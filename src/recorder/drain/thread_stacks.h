// Follows one thread through `longjmp`, exceptions and switches between fibers.
//
// An instruction that loads the stack pointer has a probe on each side: the thread *leaves* with one stack
// pointer, and *lands* with another.
#pragma once

#include "recorder/drain/thread_track.h"

namespace luge::recorder {

class ThreadStacks {
public:
    explicit ThreadStacks(ThreadTrack& track) : track_(track) {}

    void start(uint64_t stack_top);
    // Opens the calls that were open at a fork, or when Luge attached.
    void inherit(ParkedFrames frames, trace::Nanos time);

    void leave(uint64_t stack, channel::Leaving leaving);
    // Returns false if the jump may have landed on another stack. Other threads may have run on that stack,
    // so switch_stacks() has to come in order of time with their records.
    bool land(uint64_t stack, trace::Nanos time);
    void switch_stacks(trace::Nanos time);

    void close_abandoned_fibers(trace::Nanos time);
    // Leaves all open calls unfinished: with the last thread of a process, those of its fibers too.
    void close_all(bool is_last_of_process);

    uint64_t stack_top() const { return own_->high; }
    void save(Packer& packer);
    // After the track's builder has been restored.
    void restore(Unpacker& unpacker);

private:
    void resume(const Fibers::StackPtr& stack, trace::Nanos time);
    void journal_fields(auto& archive, uint64_t& running_top) {
        archive(jump_, own_->parked.since, own_->parked_at, running_top);
    }

    ThreadTrack& track_;
    Fibers::StackPtr own_;
    Fibers::StackPtr running_;
    StackJump jump_;
};

}  // namespace luge::recorder
