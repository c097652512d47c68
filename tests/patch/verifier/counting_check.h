// Runs a demoted function's counting code on symbols, to see that it counts once and changes nothing live.
#pragma once

#include "patch/verifier/subject.h"

namespace luge::verifier {

struct CountingExits {
    uint64_t counted;      // where it goes on after the increment
    uint64_t not_counted;  // where a thread without counters goes
};

// `at` is the counting code's first instruction, and `entry` the original one that it comes before.
CountingExits check_counting(const Subject& subject, uint64_t at, uint64_t entry);

}  // namespace luge::verifier
