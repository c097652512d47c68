#include "formats/sqlite/database.h"

#include "formats/staging.h"
#include "formats/values.h"
#include "support/error.h"
#include "support/overloaded.h"

namespace luge::formats {

SqlValue sql_value(const trace::Argument& argument) {
    return std::visit(
        Overloaded{[](int64_t value) { return SqlValue(value); },
                   // SQLite's integers are signed, and a real would lose digits.
                   [](uint64_t value) {
                       return value > INT64_MAX ? SqlValue(std::to_string(value))
                                                : SqlValue(static_cast<int64_t>(value));
                   },
                   [](double value) { return std::isnan(value) ? SqlValue() : SqlValue(value); },
                   [](const std::string& text) { return SqlValue(nul_free_text(text)); },
                   [](const trace::Blob& blob) { return SqlValue(blob); },
                   [&](trace::Address) { return SqlValue(trace::value_text(argument)); },
                   [](trace::Unknown) { return SqlValue(); }},
        argument.value);
}

Database::Database(const std::filesystem::path& path, std::string shown_path)
    : shown_path_(std::move(shown_path)) {
    sqlite3* connection = nullptr;
    // An absolute path cannot be taken for a URI.
    const int result =
        sqlite3_open_v2(absolute(path).c_str(), &connection,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(connection);
    check(result);
}

Database::Database() : shown_path_("a database in memory") {
    sqlite3* connection = nullptr;
    const int result = sqlite3_open(":memory:", &connection);
    connection_.reset(connection);
    check(result);
}

void Database::execute(const char* statements) const {
    check(sqlite3_exec(connection_.get(), statements, nullptr, nullptr, nullptr));
}

void Database::check(int result) const {
    if (result != SQLITE_OK && result != SQLITE_DONE)
        throw Error("cannot write {}: {}", shown_path_, sqlite3_errmsg(connection_.get()));
}

uint64_t write_database(const std::string& path, const std::function<void(const Database&)>& fill) {
    const Staging staging(path);
    {
        const Database database(staging.folder() / "database", path);
        // The file is not seen until it is whole, so it needs no journal.
        database.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
        fill(database);
        database.execute("COMMIT");
    }
    const uint64_t bytes = staging.bytes();
    staging.move_out("database", path);
    // SQLite would apply an earlier database's log to this one.
    std::error_code ignored;
    for (const char* suffix : {"-wal", "-shm", "-journal"}) std::filesystem::remove(path + suffix, ignored);
    return bytes;
}

Insertion::Insertion(const Database& database, std::string_view table, size_t columns) : database_(database) {
    const std::string text =
        fmt::format("INSERT INTO {} VALUES ({})", table, fmt::join(std::string(columns, '?'), ","));
    sqlite3_stmt* statement = nullptr;
    database.check(sqlite3_prepare_v2(database.connection_.get(), text.c_str(), -1, &statement, nullptr));
    statement_.reset(statement);
}

void Insertion::bind(int column, std::string_view bytes) {
    database_.check(
        sqlite3_bind_text(statement_.get(), column, nul_free_text(bytes).c_str(), -1, SQLITE_TRANSIENT));
}

void Insertion::bind(int column, const trace::Argument& argument) {
    std::visit(Overloaded{[&](int64_t value) { bind(column, value); },
                          [&](std::monostate) { sqlite3_bind_null(statement_.get(), column); },
                          [&](double value) { sqlite3_bind_double(statement_.get(), column, value); },
                          [&](const std::string& text) { bind(column, text); },
                          [&](const trace::Blob& blob) {
                              database_.check(sqlite3_bind_blob64(statement_.get(), column, blob.bytes.data(),
                                                                  blob.bytes.size(), SQLITE_TRANSIENT));
                          }},
               sql_value(argument));
}

}  // namespace luge::formats
