#include "formats/sqlite/event_columns.h"

#include <algorithm>

#include "formats/values.h"
#include "support/overloaded.h"

namespace luge::formats {
namespace {

using Column = EventColumn;

SqlValue number(int64_t value) { return value; }
SqlValue unless_zero(int64_t value) { return value != 0 ? SqlValue(value) : SqlValue(); }

// As the export's view writes them.
SqlValue arguments_in_one(std::string_view note) {
    std::string text;
    for (const trace::Argument& argument : trace::read_arguments(note)) {
        text += (text.empty() ? "" : " ") + nul_free_text(argument.key) + "=";
        text +=
            std::visit(Overloaded{[](std::monostate) { return std::string(1, '?'); },
                                  [](int64_t value) { return std::to_string(value); },
                                  [](double value) {
                                      std::array<char, 32> digits{};
                                      return std::string(
                                          sqlite3_snprintf(digits.size(), digits.data(), "%!.15g", value));
                                  },
                                  [](const std::string& own) { return own; },
                                  [](const trace::Blob& blob) { return trace::value_text({.value = blob}); }},
                       sql_value(argument));
    }
    return text.empty() ? SqlValue() : SqlValue(std::move(text));
}

bool is_of_name(Column column) {
    return column == Column::kName || column == Column::kKind || column == Column::kRole ||
           column == Column::kModule;
}

std::string text_of_name(Column column, const EventSource& source, trace::NameId id) {
    const trace::Trace& trace = source.selection.trace();
    if (column == Column::kName) return source.names[id];
    if (column == Column::kModule) return nul_free_text(trace.module_name(id));
    return std::string(column == Column::kKind ? trace::kind_name(trace.names[id].kind)
                                               : trace::role_name(trace.names[id].role));
}

int64_t number_of_track(Column column, const trace::Trace& trace, const trace::TrackInfo& track) {
    return column == Column::kTrack ? int64_t{track.id}
           : column == Column::kTid ? track.tid
                                    : trace.processes[track.process].pid;
}

template <typename Passes>
void keep_if(std::vector<uint8_t>& flags, size_t count, Passes passes) {
    flags.resize(count, 1);
    for (size_t index = 0; index < count; index++) flags[index] = flags[index] != 0 && passes(index);
}

void narrow_range(analysis::RowTest::Range& range, int test, double operand) {
    constexpr double kBeyondAll = 4e18;
    // A double has too few digits for times of over a hundred days.
    const double slack = std::abs(operand) * 1e-15;
    if (test != SQLITE_INDEX_CONSTRAINT_LT && test != SQLITE_INDEX_CONSTRAINT_LE)
        range.least =
            std::max(range.least,
                     static_cast<int64_t>(std::clamp(std::floor(operand - slack), -kBeyondAll, kBeyondAll)));
    if (test != SQLITE_INDEX_CONSTRAINT_GT && test != SQLITE_INDEX_CONSTRAINT_GE)
        range.most =
            std::min(range.most,
                     static_cast<int64_t>(std::clamp(std::ceil(operand + slack), -kBeyondAll, kBeyondAll)));
}

}  // namespace

SqlValue value_of(Column column, EventSource& source, const EventScan& scan,
                  std::span<const trace::Argument> arguments, size_t position) {
    const trace::Trace& trace = source.selection.trace();
    const analysis::EventRow& row = scan.row();
    switch (column) {
        case Column::kId:
            return row.id;
        case Column::kParent:
            return unless_zero(source.rows.parent_of(scan.batch(), row));
        case Column::kNameId:
            return number(row.name);
        case Column::kFiber:
            return unless_zero(row.stack);
        case Column::kDepth:
            return number(row.depth);
        case Column::kStart:
            return row.start;
        case Column::kEnd:
            return row.end();
        case Column::kDuration:
            return row.duration;
        case Column::kPaused:
            return row.paused;
        case Column::kEnding:
            return row.outcome == trace::Outcome::kReturned ? SqlValue()
                                                            : std::string(trace::outcome_name(row.outcome));
        case Column::kInherited:
            return number(row.inherited);
        case Column::kName:
        case Column::kKind:
        case Column::kRole:
            return text_of_name(column, source, row.name);
        case Column::kModule:
            return trace.module_name(row.name).empty() ? SqlValue() : text_of_name(column, source, row.name);
        case Column::kTrack:
        case Column::kPid:
            return number_of_track(column, trace, trace.tracks[scan.batch().track]);
        case Column::kTid:
            return unless_zero(trace.tracks[scan.batch().track].tid);
        case Column::kArguments:
            return arguments_in_one(scan.batch().arguments[row.arguments]);
        case Column::kPosition:
            return static_cast<int64_t>(position);
        case Column::kKey:
            return nul_free_text(arguments[position].key);
        case Column::kValue:
            return sql_value(arguments[position]);
        case Column::kCutFrom:
            return unless_zero(static_cast<int64_t>(arguments[position].cut_from));
    }
    return {};
}

bool can_narrow(Column column, int test) {
    const bool is_equal = test == SQLITE_INDEX_CONSTRAINT_EQ;
    if (is_of_name(column))
        return is_equal || test == SQLITE_INDEX_CONSTRAINT_LIKE || test == SQLITE_INDEX_CONSTRAINT_GLOB;
    const bool is_upper = test == SQLITE_INDEX_CONSTRAINT_LT || test == SQLITE_INDEX_CONSTRAINT_LE;
    const bool is_lower = test == SQLITE_INDEX_CONSTRAINT_GT || test == SQLITE_INDEX_CONSTRAINT_GE;
    if (column == Column::kStart || column == Column::kDuration) return is_equal || is_upper || is_lower;
    if (column == Column::kEnd) return is_upper;
    return is_equal && (column == Column::kId || column == Column::kParent || column == Column::kNameId ||
                        column == Column::kTrack || column == Column::kPid || column == Column::kTid);
}

void narrow(EventConditions& conditions, const EventSource& source, Column column, int test,
            sqlite3_value* operand) {
    const trace::Trace& trace = source.selection.trace();
    const int type = sqlite3_value_type(operand);
    conditions.is_impossible |= type == SQLITE_NULL;
    if (is_of_name(column)) {
        // A lookup by id needs no list of names, and a join makes millions.
        if (type != SQLITE_TEXT || conditions.id || conditions.parent) return;
        const auto* wanted = reinterpret_cast<const char*>(sqlite3_value_text(operand));
        return keep_if(conditions.rows.names, trace.names.size(), [&](size_t id) {
            const std::string own = text_of_name(column, source, id);
            return test == SQLITE_INDEX_CONSTRAINT_EQ     ? own == wanted
                   : test == SQLITE_INDEX_CONSTRAINT_LIKE ? sqlite3_strlike(wanted, own.c_str(), 0) == 0
                                                          : sqlite3_strglob(wanted, own.c_str()) == 0;
        });
    }
    if (type != SQLITE_INTEGER && type != SQLITE_FLOAT) return;
    const int64_t value = sqlite3_value_int64(operand);
    if (column == Column::kId) conditions.id = value;
    if (column == Column::kParent) conditions.parent = value;
    if (column == Column::kStart || column == Column::kEnd)
        narrow_range(conditions.rows.start, test, sqlite3_value_double(operand));
    if (column == Column::kDuration)
        narrow_range(conditions.rows.duration, test, sqlite3_value_double(operand));
    if (column == Column::kNameId)
        keep_if(conditions.rows.names, trace.names.size(),
                [&](size_t id) { return std::cmp_equal(id, value); });
    if (column == Column::kTrack || column == Column::kPid || column == Column::kTid)
        keep_if(conditions.tracks, trace.tracks.size(),
                [&](size_t id) { return number_of_track(column, trace, trace.tracks[id]) == value; });
}

}  // namespace luge::formats
