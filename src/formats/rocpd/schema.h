// Version 3 of rocpd's schema, which ROCm 7 writes.
//
// Each table's name ends in the id of its run, and has a view without that. ROCm's tools join the tables of
// several files column by column, so the order of columns matters, and tables must exist even if empty.
#pragma once

#include <string>

namespace luge::formats::rocpd {

// `guid` is a UUID.
std::string table_suffix(std::string guid);
// Creates the tables, the views for people, and the metadata.
std::string schema_for(const std::string& guid);

}  // namespace luge::formats::rocpd
