// One run in a rocpd file that is to be imported. A merged file has several, each with tables of its own.
//
// Only tables are read. A view is a program, which a file from elsewhere should not get to run.
#pragma once

#include <sqlite3.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/handle.h"

namespace luge::formats::rocpd {

// The result of a query. Everything throws an Error if the file is damaged.
class Rows {
public:
    Rows(sqlite3* connection, const std::string& query, std::string path);

    bool next();
    std::optional<int64_t> maybe(int column) const;
    int64_t number(int column) const { return maybe(column).value_or(0); }
    std::string text(int column) const;

private:
    [[noreturn]] void fail() const;

    sqlite3* connection_;
    std::string path_;
    Handle<sqlite3_stmt, sqlite3_finalize> statement_;
};

struct Source {
    std::shared_ptr<sqlite3> connection;
    std::string path;
    std::string suffix;  // of its tables

    // `$region` stands for this run's table `rocpd_region`.
    Rows ask(std::string_view query) const;
};

// Throws an Error unless the file has runs in version 3 of the schema.
std::vector<Source> open_sources(const std::filesystem::path& path);

}  // namespace luge::formats::rocpd
