// Fills the tables that describe a trace's events.
#pragma once

#include "analysis/selection.h"
#include "formats/sqlite/database.h"

namespace luge::formats {

void add_descriptions(const analysis::Selection& selection, const Database& database);

}  // namespace luge::formats
