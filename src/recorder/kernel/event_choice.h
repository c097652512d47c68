// The performance events that `--events` names, as far as this machine and this user can count them.
#pragma once

#include <linux/perf_event.h>

#include <string>
#include <vector>

#include "recorder/kernel/libpfm/libpfm.h"

namespace luge::recorder {

struct PerfEvent {
    std::string name;  // as it was typed, and with `:u` if the kernel's share may not be counted
    EventEncoding encoding;

    // Whether the kernel runs code of its own for each one, as for a page fault. Beside that a small record
    // costs little, so each gets one. Other events are sampled.
    bool is_reported_singly() const;
    // Whether it takes a counter of the processor, which it may have to share.
    bool needs_counter() const;
    // Has the attributes count this event.
    void apply_to(perf_event_attr& attributes) const;
};

// Each text is a list of names. Throws an Error that names the cause and the remedy.
std::vector<PerfEvent> choose_events(const std::vector<std::string>& lists);

}  // namespace luge::recorder
