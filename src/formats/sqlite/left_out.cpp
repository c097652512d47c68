// Stands for this folder and rocpd/ in a build without SQLite.
#include "formats/exporters.h"
#include "formats/importers.h"
#include "formats/sqlite/query.h"
#include "support/features.h"

namespace luge::formats {

Exported write_sqlite(const analysis::Selection&, const ExportOptions&, const std::string&) {
    throw_left_out("sqlite");
}

Exported write_rocpd(const analysis::Selection&, const ExportOptions&, const std::string&) {
    throw_left_out("sqlite");
}

void read_rocpd(const ImportOptions&, TraceBuilder&) { throw_left_out("sqlite"); }

void run_query(const analysis::Selection&, const std::string&, QuerySink&) { throw_left_out("sqlite"); }

}  // namespace luge::formats
