// A call's arguments in the forms that outside formats can hold.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "analysis/call_stream.h"
#include "trace/arguments.h"

namespace luge::formats {

// Valid UTF-8 that a C string can hold.
std::string nul_free_text(std::string_view bytes);

// Bytes, addresses and cut values become their text for people.
using PlainValue = std::variant<int64_t, uint64_t, double, std::string>;
PlainValue plain_value(const trace::Argument& argument);

// A call's own arguments, with `ending` if it did not return, and `inherited` if it is no call of this
// process.
std::vector<trace::Argument> shown_arguments(const analysis::Call& call);

}  // namespace luge::formats
