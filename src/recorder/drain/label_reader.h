// Reads what one thread of a program or of an adapter reports itself: phases, events and pauses.
//
// Their names are labels, which any thread may have defined. Reading stops at one that is not known yet.
#pragma once

#include "recorder/drain/thread_track.h"

namespace luge::recorder {

class LabelReader {
public:
    explicit LabelReader(ThreadTrack& track) : track_(track) {}

    // Reads uses of known labels from the start of the run. Returns how many.
    size_t read_uses(std::span<const channel::Record> run);
    // Takes a piece of the values of the thread's next event. Returns false if it makes no sense.
    bool read_value(std::string_view message);
    // Reads a kEvents message; see channel/adapter.h. Returns false, and reads nothing, if a label is not
    // known yet.
    bool read_adapter_events(std::string_view message, trace::Nanos time);
    void read_switch(channel::Switch change, trace::Nanos time);
    // Marks the names of the phases that have not nested with other calls.
    void report_crossings();

    // Whether the program has paused this thread, whose probes go on writing.
    bool is_paused() const { return is_paused_; }
    void journal_fields(auto& archive) { archive(is_paused_, pending_values_); }

private:
    ThreadTrack& track_;
    bool is_paused_ = false;
    std::string pending_values_;
};

}  // namespace luge::recorder
