// The protobuf encoding of everything in a trace that is not an event.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <variant>

#include "trace/model.h"

namespace luge::trace {

// The order is part of the format: a description's field number is its index here plus one.
using Description = std::variant<Recording, Module, Name, Process, Track, Fiber, Gap, Channel, Window>;

// Masks the secrets in commands and URLs, so that no writer of a trace can forget to.
void append_description(std::string& out, const Description& description);

// Skips descriptions and fields that it does not know. Throws DamagedBlock.
void read_descriptions(std::string_view bytes, const std::function<void(Description&&)>& take);

}  // namespace luge::trace
