// The program's end of a channel. A process has one to `luge record`, and one for each tracer that it opens.
#pragma once

#include "channel/layout.h"

namespace luge::runtime {

inline constexpr unsigned kMaxConnections = 16;

struct ProcessState;

struct Connection {
    const channel::Control* control;  // null unless the connection is open
    channel::SharedState* shared_state;
    ProcessState* process;
    uint32_t forking_process_key;  // survives fork
    unsigned index;                // among the open connections; 0 is the launcher's

    bool open(const char* path);
    void unmap() const;
    // Maps more of the file, which needs no descriptor. Returns null if that fails.
    uint8_t* map(uint32_t page, size_t size, int protection) const;

    bool recorder_is_alive() const { return recorder_pid() != 0; }
    int recorder_pid() const;
    void wake_recorder() const;
    // A wake costs microseconds, and a recorder that has work polls anyway.
    void wake_idle_recorder() const {
        if (shared_state->recorder_sleeps.load(std::memory_order_relaxed) == channel::Sleep::kLong)
            wake_recorder();
    }
    uint64_t read_clock() const;
};

// The *launcher* is the connection to `luge record`, whether that has started the program or attached to it.
extern Connection launcher;

// Makes sure that a channel's pages exist, since touching one on a full file system would raise SIGBUS.
bool reserve_channel(uint8_t* start, size_t size);

}  // namespace luge::runtime
