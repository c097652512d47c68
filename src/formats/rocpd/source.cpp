#include "formats/rocpd/source.h"

#include <algorithm>

#include "support/ascii.h"
#include "support/error.h"
#include "support/text.h"

namespace luge::formats::rocpd {
namespace {

bool is_in_name(char letter) { return is_alphanumeric(letter) || letter == '_'; }

}  // namespace

Rows::Rows(sqlite3* connection, const std::string& query, std::string path)
    : connection_(connection), path_(std::move(path)) {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(connection, query.c_str(), -1, &statement, nullptr) != SQLITE_OK) fail();
    statement_.reset(statement);
}

void Rows::fail() const {
    throw Error("cannot import {} as a rocpd database: {}", path_, printable(sqlite3_errmsg(connection_)));
}

bool Rows::next() {
    const int result = sqlite3_step(statement_.get());
    if (result != SQLITE_ROW && result != SQLITE_DONE) fail();
    return result == SQLITE_ROW;
}

std::optional<int64_t> Rows::maybe(int column) const {
    if (sqlite3_column_type(statement_.get(), column) == SQLITE_NULL) return std::nullopt;
    return sqlite3_column_int64(statement_.get(), column);
}

std::string Rows::text(int column) const {
    const unsigned char* text = sqlite3_column_text(statement_.get(), column);
    return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

Rows Source::ask(std::string_view query) const {
    std::string full;
    for (size_t at = 0; at < query.size();) {
        if (query[at] != '$' || !is_lower(query[at + 1])) {
            full += query[at++];
            continue;
        }
        const size_t end = std::find_if_not(query.begin() + at + 1, query.end(), is_in_name) - query.begin();
        full += fmt::format("rocpd_{}{}", query.substr(at + 1, end - at - 1), suffix);
        at = end;
    }
    return {connection.get(), full, path};
}

std::vector<Source> open_sources(const std::filesystem::path& path) {
    constexpr std::string_view kMetadata = "rocpd_metadata";
    sqlite3* opened = nullptr;
    // An absolute path cannot be taken for a URI. A failure shows in the first query.
    sqlite3_open_v2(absolute(path).c_str(), &opened, SQLITE_OPEN_READONLY, nullptr);
    const std::shared_ptr<sqlite3> connection(opened, sqlite3_close);
    for (const int feature : {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_TRUSTED_SCHEMA})
        sqlite3_db_config(opened, feature, 0, nullptr);

    std::vector<Source> sources;
    for (Rows tables(opened,
                     "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'rocpd_metadata*'",
                     path);
         tables.next();) {
        const Source source{connection, path, tables.text(0).substr(kMetadata.size())};
        if (!std::ranges::all_of(source.suffix, is_in_name)) continue;
        Rows version = source.ask("SELECT value FROM $metadata WHERE tag = 'schema_version'");
        const std::string text = version.next() ? version.text(0) : "none";
        if (text != "3" && !text.starts_with("3."))
            throw Error("{} has version {} of rocpd's schema, and Luge reads version 3, which ROCm 7 writes",
                        path.string(), printable(text));
        sources.push_back(source);
    }
    if (sources.empty()) throw Error("{} is a SQLite database, but has no tables of rocpd", path.string());
    return sources;
}

}  // namespace luge::formats::rocpd
