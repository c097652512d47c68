// Tells what a thread needed when it waited for any of its children.
//
// `make` goes on with whichever child ends first if it only lacks a slot, and otherwise needs those that it
// got. A shell needs the last, and only reaps its background jobs on the way. One recording may fit two
// readings, and the waits then get both.
#pragma once

#include "analysis/causal/dependencies.h"

namespace luge::analysis::causal {

struct Reaping {
    Wait wait;
    bool is_polled = false;  // it waited by other means, as a shell's `wait` may
    Point end;               // of the child
    Nanos born = 0;          // likewise
};

// For one thread's waits, in order. Dependencies::spawns must be complete.
void add_waits_for_any_child(std::vector<Reaping> reapings, Dependencies& found);

}  // namespace luge::analysis::causal
