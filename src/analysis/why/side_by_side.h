// One call beside a median call, and the thread that it waited for.
#pragma once

#include <array>

#include "analysis/why/call_picker.h"

namespace luge::analysis {

struct SideBySide {
    PickedCall wanted;
    PickedCall median;
    std::array<StretchProfile, 2> profiles;  // of `wanted` and of `median`

    // The thread that the call waited for longest, if that wait is a notable part of the call.
    struct OtherThread {
        Stretch stretch;
        StretchProfile profile;
        bool held_lock = false;  // or else it ended the wait
    };
    std::optional<OtherThread> other;
};

// Nothing if no call starts at that time. The frames of standard libraries are folded into their callers.
std::optional<SideBySide> beside_median(const Selection& selection, std::span<const uint8_t> marked_names,
                                        Nanos start);

}  // namespace luge::analysis
