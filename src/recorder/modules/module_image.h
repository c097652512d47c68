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
    bool has_no_values = false;  // and so its entry needs no message, only a look at the caller
};

// `roots` and `watched` go by the index in the plan. `chosen` has an element for each function of the plan.
// Returns nothing if no code would change.
std::string make_image(const binary::ElfFile& file, const patch::Plan& plan, const std::vector<bool>& chosen,
                       std::span<const uint32_t> roots, const std::map<uint32_t, CapturingProbes>& watched,
                       uint32_t first_function);

}  // namespace luge::recorder
