// The names of performance events, which libpfm4 knows for each processor.
#pragma once

#include <cstdint>
#include <string>

namespace luge::recorder {

// What perf_event_open needs to know of an event.
struct EventEncoding {
    std::string full_name;  // the same for all of its aliases, such as `perf::PERF_COUNT_HW_CPU_CYCLES`
    uint32_t type = 0;
    uint64_t config = 0;
    uint64_t config1 = 0;
    uint64_t config2 = 0;
    bool in_user_mode = true;
    bool in_kernel = false;

    bool operator==(const EventEncoding&) const = default;
};

// Throws an Error that names the cause and the remedy.
EventEncoding encode_event(const std::string& name);

}  // namespace luge::recorder
