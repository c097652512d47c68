// Lays out the image that the runtime patches a module from; see channel/image.h.
#pragma once

#include <string>
#include <vector>

#include "binary/elf_file.h"
#include "patch/plan.h"

namespace luge::recorder {

// `chosen` has an element for each function of the plan. Returns nothing if no code would change.
std::string make_image(const binary::ElfFile& file, const patch::Plan& plan, const std::vector<bool>& chosen,
                       uint32_t first_function);

}  // namespace luge::recorder
