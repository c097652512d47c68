// Stands for this folder in a build without SQLite.
#include "formats/exporters.h"
#include "support/features.h"

namespace luge::formats {

Exported write_sqlite(const analysis::Selection&, const ExportOptions&, const std::string&) {
    throw_left_out("sqlite");
}

}  // namespace luge::formats
