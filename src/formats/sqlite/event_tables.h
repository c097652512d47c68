// The virtual tables `events`, `arguments` and `timeline`, which read a trace's blocks as a query needs them.
#pragma once

#include "formats/sqlite/database.h"
#include "formats/sqlite/event_scan.h"

namespace luge::formats {

// The source must outlive the database.
void add_event_tables(const Database& database, EventSource& source);

}  // namespace luge::formats
