// Reads the filter before a demoted function's exit, to see that it changes nothing and lets chosen calls
// through.
#pragma once

#include <optional>

#include "patch/verifier/subject.h"

namespace luge::verifier {

struct FilterExits {
    uint64_t chosen;  // where it goes on if the stack pointer is that of the chosen call
    uint64_t other;
};

// Nothing if no filter starts at `at`. `exit` is the original instruction that is due.
std::optional<FilterExits> read_exit_filter(const Subject& subject, uint64_t at, uint64_t exit);

}  // namespace luge::verifier
