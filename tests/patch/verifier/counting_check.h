// Runs a demoted function's counting code on symbols, to see that it changes nothing live, and either counts
// the call once or hands it to the runtime.
#pragma once

#include "patch/verifier/subject.h"

namespace luge::verifier {

struct CountingExits {
    uint64_t counted;      // where it goes on after the increment
    uint64_t not_counted;  // where it goes on once the runtime has chosen the call
};

// `at` is the counting code's first instruction, and `entry` the original one that it comes before.
CountingExits check_counting(const Subject& subject, uint64_t at, uint64_t entry);

// Whether every path from the address overwrites the register before it reads it or is lost from sight.
bool is_dead(const Subject& subject, uint64_t start, ZydisRegister what);

}  // namespace luge::verifier
