// Lays out the image that the runtime patches a module from; see channel/image.h.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "binary/elf_file.h"
#include "patch/plan.h"

namespace luge::recorder {

struct CapturingProbes {
    uint32_t shape = 0;  // an index in the channel's table
    bool at_entry = false;
    bool at_exit = false;
    bool has_no_values = false;  // its entry then needs no message, only a check of the return address
};

// `roots` and `captured` use the indexes of the plan's functions. `selected` has an element for each function
// of the plan. Returns nothing if no code would change.
std::string make_image(const binary::ElfFile& file, const patch::Plan& plan,
                       const std::vector<bool>& selected, std::span<const uint32_t> roots,
                       const std::map<uint32_t, CapturingProbes>& captured, uint32_t first_function);

}  // namespace luge::recorder
