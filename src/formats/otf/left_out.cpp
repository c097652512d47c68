// Stands for this folder in a build without the OTF library.
#include "formats/exporters.h"
#include "formats/importers.h"
#include "support/features.h"

namespace luge::formats {

Exported write_otf(const analysis::Selection&, const ExportOptions&, const std::string&) {
    throw_left_out("otf");
}

void write_ppamltracer_otf(const trace::Trace&, const std::string&) { throw_left_out("otf"); }

void read_otf(const std::filesystem::path&, const std::filesystem::path&, TraceBuilder&) {
    throw_left_out("otf");
}

}  // namespace luge::formats
