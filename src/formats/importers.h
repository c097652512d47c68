// Reads the trace of another tool. Each format is in the folder of its name.
#pragma once

#include <filesystem>
#include <optional>

#include "formats/trace_builder.h"

namespace luge::formats {

struct ImportOptions {
    std::filesystem::path source;
    std::vector<std::filesystem::path> more_sources;  // only rocpd has a file for each process
    std::vector<std::string> binaries;  // name the functions of an XRay log; by XRay's number of each object
    trace::Recording recording;
};

// Writes one file of a trace, whose gaps say what was wrong with the source. Throws an Error if nothing can
// be read. It forks, so no other thread may be running.
void import_trace(const ImportOptions& options, const std::filesystem::path& result);

// The readers of OTF and OTF2 may put temporary files in the folder `scratch`.
void read_otf(const std::filesystem::path& anchor, const std::filesystem::path& scratch,
              TraceBuilder& builder);
void read_otf2(const std::filesystem::path& anchor, const std::filesystem::path& scratch,
               TraceBuilder& builder);
void read_rocpd(const ImportOptions& options, TraceBuilder& builder);
// Returns false if the file is no XRay log.
bool read_xray(const ImportOptions& options, TraceBuilder& builder);

}  // namespace luge::formats
