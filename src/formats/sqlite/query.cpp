#include "formats/sqlite/query.h"

#include <algorithm>

#include "formats/sqlite/descriptions.h"
#include "formats/sqlite/event_tables.h"
#include "formats/sqlite/schema.h"
#include "support/error.h"
#include "support/text.h"

namespace luge::formats {
namespace {

using Statement = Handle<sqlite3_stmt, sqlite3_finalize>;

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

[[noreturn]] void refuse(sqlite3* connection, std::string_view query, size_t start) {
    constexpr size_t kShown = 40;
    std::string message = sqlite3_errmsg(connection);
#if SQLITE_VERSION_NUMBER >= 3038000
    if (const int offset = sqlite3_error_offset(connection); offset >= 0 && start + offset <= query.size()) {
        const std::string_view before = query.substr(0, start + offset);
        const std::string_view rest = query.substr(before.size());
        message += fmt::format(", in line {} at column {}: {}", std::ranges::count(before, '\n') + 1,
                               display_width(before.substr(before.rfind('\n') + 1)) + 1,
                               rest.substr(0, std::min(rest.find_first_of("\r\n"), kShown)));
    }
#endif
    if (message.starts_with("no such table"))
        message +=
            "; there are calls, instants, counters, flows, annotations, statistics, timeline, events, "
            "arguments, names, tracks, processes, gaps and trace";
    if (message.starts_with("no such column"))
        message += "; `PRAGMA table_info(calls)` lists a table's columns";
    // SQLite takes these for letters.
    for (std::string_view mark : {"\u00a0", "\u2018", "\u2019", "\u201c", "\u201d"}) {
        if (std::string_view(sqlite3_errmsg(connection)).find(mark) == std::string_view::npos) continue;
        message += "; it has no-break spaces or curly quotes, so type plain ones";
        break;
    }
    throw UsageError("the query is wrong: {}", message);
}

trace::Value value_in(sqlite3_stmt* statement, int column) {
    const int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_INTEGER) return int64_t{sqlite3_column_int64(statement, column)};
    if (type == SQLITE_FLOAT) return sqlite3_column_double(statement, column);
    if (type == SQLITE_NULL) return trace::Unknown();
    const auto* start = static_cast<const char*>(sqlite3_column_blob(statement, column));
    std::string bytes(start != nullptr ? start : "", sqlite3_column_bytes(statement, column));
    return type == SQLITE_TEXT ? trace::Value(std::move(bytes)) : trace::Blob{std::move(bytes)};
}

// Without a sink, it only runs the statement.
void run_statement(sqlite3_stmt* statement, QuerySink* sink) {
    std::vector<std::string> columns(sqlite3_column_count(statement));
    std::vector<trace::Argument> row(columns.size());
    for (size_t column = 0; column < row.size(); column++)
        row[column].key = columns[column] = sqlite3_column_name(statement, static_cast<int>(column));
    int result = sqlite3_step(statement);
    if (sink != nullptr && (result == SQLITE_ROW || result == SQLITE_DONE)) sink->begin(columns);
    for (; result == SQLITE_ROW; result = sqlite3_step(statement)) {
        for (size_t column = 0; column < row.size(); column++)
            row[column].value = value_in(statement, static_cast<int>(column));
        if (sink != nullptr && !sink->add(row)) return;
    }
    if (result != SQLITE_DONE)
        throw Error("the query failed: {}", sqlite3_errmsg(sqlite3_db_handle(statement)));
}

// Whether anything but space, comments and semicolons is left.
bool has_statement(sqlite3* connection, const char* text) {
    sqlite3_stmt* prepared = nullptr;
    const int result = sqlite3_prepare_v2(connection, text, -1, &prepared, nullptr);
    return Statement(prepared) != nullptr || result != SQLITE_OK;
}

}  // namespace

void run_query(const analysis::Selection& selection, const std::string& query, QuerySink& sink) {
    EventSource source(selection);
    const Database database;
    database.execute(kDescriptionTables);
    add_descriptions(selection, database);
    add_event_tables(database, source);
    database.execute(kViews);

    const char* next = query.c_str() + (query.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
    if (!has_statement(database.connection(), next))
        throw UsageError(
            "the query is empty: write one such as 'SELECT name, count(*) FROM calls GROUP BY 1'");
    for (bool is_last = false; !is_last;) {
        sqlite3_stmt* prepared = nullptr;
        const size_t start = next - query.c_str();
        if (sqlite3_prepare_v2(database.connection(), next, -1, &prepared, &next) != SQLITE_OK)
            refuse(database.connection(), query, start);
        const Statement statement(prepared);
        is_last = !has_statement(database.connection(), next);
        if (statement) run_statement(statement.get(), is_last ? &sink : nullptr);
    }
    source.rows.save_names();
}

}  // namespace luge::formats
