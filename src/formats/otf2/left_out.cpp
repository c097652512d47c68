// Stands for this folder in a build without the OTF2 library.
#include "formats/exporters.h"
#include "formats/importers.h"
#include "support/features.h"

namespace luge::formats {

Exported write_otf2(const analysis::Selection&, const ExportOptions&, const std::string&) {
    throw_left_out("otf2");
}

void read_otf2(const std::filesystem::path&, const std::filesystem::path&, TraceBuilder&) {
    throw_left_out("otf2");
}

}  // namespace luge::formats
