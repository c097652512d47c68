// Gathers the values that a thread sends ahead of an event.
#pragma once

#include <string>
#include <string_view>

namespace luge::recorder {

// Adds the bytes of a kValue message to those before it. Returns false if that is more than any event has.
bool add_value_piece(std::string& pending, std::string_view message);
// Makes a note of arguments from the pending bytes, without the values that make no sense.
std::string arguments_from(std::string_view pending);

}  // namespace luge::recorder
