// Gives a meaning to names that were stored without one: those of version 1 of the format, and those imported
// from other formats. Nothing else may tell an event by its text.
#pragma once

#include "trace/model.h"

namespace luge::trace {

// Sets `meaning` and `collective`, if the name is one that Luge wrote into version 1.
void infer_meaning(Name& name);

}  // namespace luge::trace
