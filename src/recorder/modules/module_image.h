// Lays out the image that the runtime patches a module from; see channel/image.h.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "binary/elf_file.h"
#include "channel/heap.h"
#include "patch/plan_cache.h"
#include "recorder/base/channel_file.h"

namespace luge::recorder {

struct CapturingProbes {
    uint32_t shape = 0;  // an index in the channel's table
    bool at_entry = false;
    bool at_exit = false;
    bool has_no_values = false;  // its entry then needs no message, only a check of the return address
};

struct PlacedImage {
    uint32_t page = 0;
    uint32_t pages = 0;  // none if no code would change
};

// `roots` and `captured` use the indexes of the plan's functions. `selected` has an element for each function
// of the plan. Returns nothing if the channel has no room.
std::optional<PlacedImage> add_image(ChannelFile& channel, const binary::ElfFile& file,
                                     const patch::ReadyPlan& plan, const std::vector<bool>& selected,
                                     std::span<const uint32_t> roots,
                                     const std::map<uint32_t, CapturingProbes>& captured,
                                     uint32_t first_function,
                                     std::span<const channel::FrameStepRow> frame_steps, bool is_allocator);

}  // namespace luge::recorder
