// `timeline` is a table here, and not a view as in the export. Through a join with `names`, a condition on a
// name would reach `events` as one scan for each name that passes it.
#include "formats/sqlite/event_tables.h"

#include <algorithm>

#include "formats/sqlite/event_columns.h"
#include "support/overloaded.h"

namespace luge::formats {
namespace {

using Column = EventColumn;

struct Layout {
    const char* name;
    std::vector<std::pair<const char*, Column>> columns;

    bool has_row_for_each_argument() const { return columns[1].second == Column::kPosition; }
};

const std::array<Layout, 3>& layouts() {
    static const std::array<Layout, 3> all = {{
        {"events",
         {{"id INTEGER", Column::kId},
          {"parent_id INTEGER", Column::kParent},
          {"name_id INTEGER", Column::kNameId},
          {"track_id INTEGER", Column::kTrack},
          {"fiber INTEGER", Column::kFiber},
          {"depth INTEGER", Column::kDepth},
          {"start_ns INTEGER", Column::kStart},
          {"duration_ns INTEGER", Column::kDuration},
          {"paused_ns INTEGER", Column::kPaused},
          {"ending TEXT", Column::kEnding},
          {"inherited INTEGER", Column::kInherited}}},
        {"arguments",
         {{"event_id INTEGER", Column::kId},
          {"position INTEGER", Column::kPosition},
          {"key TEXT", Column::kKey},
          {"value", Column::kValue},
          {"cut_from INTEGER", Column::kCutFrom}}},
        {"timeline",
         {{"id INTEGER", Column::kId},
          {"parent_id INTEGER", Column::kParent},
          {"name TEXT", Column::kName},
          {"kind TEXT", Column::kKind},
          {"role TEXT", Column::kRole},
          {"module TEXT", Column::kModule},
          {"pid INTEGER", Column::kPid},
          {"tid INTEGER", Column::kTid},
          {"depth INTEGER", Column::kDepth},
          {"start_ns INTEGER", Column::kStart},
          {"end_ns INTEGER", Column::kEnd},
          {"duration_ns INTEGER", Column::kDuration},
          {"ending TEXT", Column::kEnding},
          {"inherited INTEGER", Column::kInherited},
          {"arguments", Column::kArguments}}},
    }};
    return all;
}

struct Table : sqlite3_vtab {
    EventSource* source;
    const Layout* layout;
};

struct Cursor : sqlite3_vtab_cursor {
    std::optional<EventScan> scan;
    std::vector<trace::Argument> arguments;  // of the event, for the table that has a row for each
    size_t position = 0;

    Table& table() const { return *static_cast<Table*>(pVtab); }
    void skip_to_arguments() {
        for (; table().layout->has_row_for_each_argument() && !scan->is_over(); scan->advance()) {
            arguments = trace::read_arguments(scan->batch().arguments[scan->row().arguments]);
            if (!arguments.empty()) break;
        }
        position = 0;
    }
};

// No exception may pass through SQLite.
template <typename Work>
int guarded(sqlite3_vtab_cursor* base, Work work) try {
    work(*static_cast<Cursor*>(base));
    return SQLITE_OK;
} catch (const std::exception& error) {
    base->pVtab->zErrMsg = sqlite3_mprintf("%s", error.what());
    return SQLITE_ERROR;
}

int connect(sqlite3* connection, void* source, int, const char* const* words, sqlite3_vtab** made, char**) {
    const auto* layout = std::ranges::find(layouts(), std::string_view(words[2]),
                                           [](const Layout& each) { return std::string_view(each.name); });
    if (layout == layouts().end()) return SQLITE_ERROR;
    std::string columns;
    for (const auto& [declaration, column] : layout->columns)
        columns.append(columns.empty() ? "" : ", ").append(declaration);
    *made = new Table{{}, static_cast<EventSource*>(source), layout};
    return sqlite3_declare_vtab(connection, fmt::format("CREATE TABLE x({})", columns).c_str());
}

// The plan is a letter for the column and one for the test of each condition, with those on ids first. Any
// scan is stated to be dear, so that a join looks events up by id, and scans at most once.
int plan(sqlite3_vtab* base, sqlite3_index_info* info) {
    constexpr double kRows = 1e8;
    const Layout& layout = *static_cast<Table*>(base)->layout;
    std::string letters;
    double rows = kRows;
    for (const bool of_ids : {true, false}) {
        for (int index = 0; index < info->nConstraint; index++) {
            const auto& condition = info->aConstraint[index];
            if (condition.usable == 0 || condition.iColumn < 0) continue;
            const Column column = layout.columns[condition.iColumn].second;
            if (!can_narrow(column, condition.op) ||
                (column == Column::kId || column == Column::kParent) != of_ids ||
                sqlite3_stricmp(sqlite3_vtab_collation(info, index), "BINARY") != 0)
                continue;
            letters += {static_cast<char>('A' + static_cast<int>(column)), static_cast<char>(condition.op)};
            info->aConstraintUsage[index].argvIndex = static_cast<int>(letters.size() / 2);
            rows = std::min(rows * 0.7, column == Column::kId ? 1 : column == Column::kParent ? 100 : kRows);
        }
    }
    info->idxStr = sqlite3_mprintf("%s", letters.c_str());
    info->needToFreeIdxStr = 1;
    info->estimatedCost = 10 * rows + 10;
    info->estimatedRows = static_cast<sqlite3_int64>(rows) + 1;
    return SQLITE_OK;
}

int start(sqlite3_vtab_cursor* base, int, const char* letters, int count, sqlite3_value** operands) {
    return guarded(base, [&](Cursor& cursor) {
        EventConditions conditions;
        conditions.rows.needs_arguments = cursor.table().layout->has_row_for_each_argument();
        for (int index = 0; index < count; index++)
            narrow(conditions, *cursor.table().source, static_cast<Column>(letters[2 * index] - 'A'),
                   letters[2 * index + 1], operands[index]);
        cursor.scan.emplace(*cursor.table().source, std::move(conditions));
        cursor.skip_to_arguments();
    });
}

int advance(sqlite3_vtab_cursor* base) {
    return guarded(base, [](Cursor& cursor) {
        if (++cursor.position < cursor.arguments.size()) return;
        cursor.scan->advance();
        cursor.skip_to_arguments();
    });
}

int give_column(sqlite3_vtab_cursor* base, sqlite3_context* result, int index) {
    return guarded(base, [&](Cursor& cursor) {
        const Table& table = cursor.table();
        std::visit(
            Overloaded{
                [](std::monostate) {}, [&](int64_t value) { sqlite3_result_int64(result, value); },
                [&](double value) { sqlite3_result_double(result, value); },
                [&](const std::string& text) {
                    sqlite3_result_text64(result, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
                },
                [&](const trace::Blob& blob) {
                    sqlite3_result_blob64(result, blob.bytes.data(), blob.bytes.size(), SQLITE_TRANSIENT);
                }},
            value_of(table.layout->columns[index].second, *table.source, *cursor.scan, cursor.arguments,
                     cursor.position));
    });
}

int give_row_id(sqlite3_vtab_cursor* base, sqlite3_int64* id) {
    constexpr unsigned kBitsOfPosition = 16;
    const Cursor& cursor = *static_cast<Cursor*>(base);
    *id = cursor.scan->row().id;
    if (cursor.table().layout->has_row_for_each_argument())
        *id = (*id << kBitsOfPosition) + static_cast<int64_t>(cursor.position);
    return SQLITE_OK;
}

int disconnect(sqlite3_vtab* table) {
    delete static_cast<Table*>(table);
    return SQLITE_OK;
}

}  // namespace

void add_event_tables(const Database& database, EventSource& source) {
    static constexpr sqlite3_module kModule = {
        .xCreate = connect,
        .xConnect = connect,
        .xBestIndex = plan,
        .xDisconnect = disconnect,
        .xDestroy = disconnect,
        .xOpen =
            [](sqlite3_vtab*, sqlite3_vtab_cursor** made) {
                *made = new Cursor();
                return SQLITE_OK;
            },
        .xClose =
            [](sqlite3_vtab_cursor* cursor) {
                delete static_cast<Cursor*>(cursor);
                return SQLITE_OK;
            },
        .xFilter = start,
        .xNext = advance,
        .xEof =
            [](sqlite3_vtab_cursor* cursor) { return static_cast<Cursor*>(cursor)->scan->is_over() ? 1 : 0; },
        .xColumn = give_column,
        .xRowid = give_row_id};
    sqlite3_create_module(database.connection(), "luge", &kModule, &source);
    for (const Layout& layout : layouts())
        database.execute(fmt::format("CREATE VIRTUAL TABLE {} USING luge", layout.name).c_str());
}

}  // namespace luge::formats
