// Reads the events of an XRay log of either mode, each thread's in their order.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "formats/xray/log.h"
#include "support/file.h"

namespace luge::formats::xray {

struct Event {
    enum class Sort : uint8_t { kEntry, kExit, kCustom, kTyped };
    Sort sort = Sort::kEntry;
    uint32_t pid = 0;
    uint32_t tid = 0;
    uint32_t function = 0;  // of an entry or an exit
    uint32_t type = 0;      // of a typed event
    uint64_t ticks = 0;
    std::optional<uint64_t> argument;
    std::string_view data;  // perhaps only its start
    uint64_t data_size = 0;
};

struct Faults {
    bool is_cut = false;
    uint64_t damaged_regions = 0;
};

using Visit = std::function<void(const Event&)>;

Faults read_basic_log(const File& file, const Header& header, const Visit& visit);
Faults read_flight_recorder_log(const File& file, const Header& header, const Visit& visit);

inline Event::Sort sort_of(Step step) {
    return step == Step::kExit || step == Step::kTailExit ? Event::Sort::kExit : Event::Sort::kEntry;
}

}  // namespace luge::formats::xray
