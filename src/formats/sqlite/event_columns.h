// The columns of the virtual tables: their values, and what a condition on one says of the events to read.
#pragma once

#include "formats/sqlite/database.h"
#include "formats/sqlite/event_scan.h"

namespace luge::formats {

enum class EventColumn : uint8_t {
    kId,
    kParent,
    kNameId,
    kTrack,
    kFiber,
    kDepth,
    kStart,
    kEnd,
    kDuration,
    kPaused,
    kEnding,
    kInherited,
    kName,
    kKind,
    kRole,
    kModule,
    kPid,
    kTid,
    kArguments,
    // Of one argument.
    kPosition,
    kKey,
    kValue,
    kCutFrom,
};

// `position` is among the event's `arguments`, which only the columns of one argument need.
SqlValue value_of(EventColumn column, EventSource& source, const EventScan& scan,
                  std::span<const trace::Argument> arguments, size_t position);

// `test` is one of SQLite's SQLITE_INDEX_CONSTRAINT_ codes. SQLite checks each row again, so the conditions
// need only be no narrower than the query's.
bool can_narrow(EventColumn column, int test);
void narrow(EventConditions& conditions, const EventSource& source, EventColumn column, int test,
            sqlite3_value* operand);

}  // namespace luge::formats
