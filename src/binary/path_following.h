// Follows a user's path from a parameter through the types that DWARF describes.
#pragma once

#include "binary/scalars.h"

namespace luge::binary {

using NamedObjects = std::vector<std::pair<std::string, TypedObject>>;

// Throws an Error that names the step which leads nowhere.
std::vector<StoredScalar> follow_path(const ValuePath& path, const NamedObjects& roots,
                                      DebugInfo& debug_info);

}  // namespace luge::binary
