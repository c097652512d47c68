// Keeps a consumer from overtaking its producer.
//
// A queue that is never empty leaves no event. But one wait shows which function came before the signal, and
// which after the waking. If both are called again and again, the consumer's last call needs the producer's
// latest.
#pragma once

#include "analysis/causal/dependencies.h"

namespace luge::analysis::causal {

void add_item_waits(Dependencies& found);

}  // namespace luge::analysis::causal
