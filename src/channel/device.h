// What an adapter tells of the kernels and copies that run on a device. adapters/device.h sends it.
#pragma once

#include <cstdint>

namespace luge::channel {

enum class LaunchStep : uint64_t {
    kBegun,
    kCancelled,
    kAllSettled,  // no launch of this process so far has an operation still to come
};

struct Launch {
    uint64_t correlation;
    LaunchStep step;
};

// A kernel or copy that has finished. The queue's name follows, and then the arguments, as a note of the
// trace's format.
struct Operation {
    uint64_t correlation;
    // `start`, `end` and `sent` are by the program's CLOCK_MONOTONIC, which need not be the recorder's.
    uint64_t start;
    uint64_t end;
    uint64_t sent;
    uint32_t label;
    uint32_t queue_size;
};

}  // namespace luge::channel
