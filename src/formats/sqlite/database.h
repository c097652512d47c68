// A new SQLite database, and statements that fill it. Everything here throws an Error if it fails.
#pragma once

#include <sqlite3.h>

#include <concepts>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "formats/handle.h"
#include "trace/arguments.h"

namespace luge::formats {

// Nothing for 0 and for empty text.
template <typename T>
std::optional<T> known(T value) {
    return value == T() ? std::nullopt : std::optional(value);
}

using SqlValue = std::variant<std::monostate, int64_t, double, std::string, trace::Blob>;
SqlValue sql_value(const trace::Argument& argument);

class Database {
public:
    // Errors speak of `shown_path`.
    Database(const std::filesystem::path& path, std::string shown_path);
    // One in memory.
    Database();

    void execute(const char* statements) const;
    sqlite3* connection() const { return connection_.get(); }

private:
    friend class Insertion;

    void check(int result) const;

    std::string shown_path_;
    Handle<sqlite3, sqlite3_close> connection_;
};

// Replaces the file at `path` with a database, once `fill` has made it whole. Returns its size.
uint64_t write_database(const std::string& path, const std::function<void(const Database&)>& fill);

class Insertion {
public:
    Insertion(const Database& database, std::string_view table, size_t columns);

    void add(const auto&... values) {
        int column = 0;
        (bind(++column, values), ...);
        database_.check(sqlite3_step(statement_.get()));
        sqlite3_reset(statement_.get());
    }

private:
    void bind(int column, std::integral auto value) {
        sqlite3_bind_int64(statement_.get(), column, static_cast<int64_t>(value));
    }
    template <typename T>
    void bind(int column, const std::optional<T>& value) {
        if (value)
            bind(column, *value);
        else
            sqlite3_bind_null(statement_.get(), column);
    }
    void bind(int column, std::string_view bytes);
    void bind(int column, const trace::Argument& argument);

    const Database& database_;
    Handle<sqlite3_stmt, sqlite3_finalize> statement_;
};

}  // namespace luge::formats
