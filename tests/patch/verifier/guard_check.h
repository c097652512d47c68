// Recognises the code that sends an indirect jump to a stub if its target is one particular return.
#pragma once

#include <optional>

#include "patch/verifier/subject.h"

namespace luge::verifier {

struct Guard {
    uint64_t target;  // in the module
    uint64_t on_hit;  // in the stubs, as `on_miss` is
    uint64_t on_miss;
};

// `jump` is the original jump that is due at `at`. Nothing if no guard starts there, and a Fault if it is
// wrong.
std::optional<Guard> read_guard(const Subject& subject, uint64_t at, uint64_t jump);

}  // namespace luge::verifier
