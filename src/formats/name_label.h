// What a name is, as text that goes with it through OTF and OTF2: `phase instant roctx`.
#pragma once

#include <string>
#include <string_view>

#include "trace/trace.h"

namespace luge::formats {

// Its kind, its role, and its module or group if it has one.
std::string name_label(const trace::Trace& trace, trace::NameId name);
// Leaves the name as it is if the text is no label.
void apply_name_label(std::string_view label, trace::Name& name);

}  // namespace luge::formats
