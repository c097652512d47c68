// The list of export formats. Each is defined in the file of its name.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/selection.h"
#include "support/output.h"

namespace luge::formats {

struct ExportOptions {
    bool count_calls = false;  // in place of time, where a format holds one value
    std::optional<uint32_t> levels;
};

struct Exported {
    uint64_t calls = 0;
    std::vector<std::string> remarks;  // on what was left out
};

struct Exporter {
    std::string_view name;
    std::string_view suffix;  // an output path with this suffix needs no --format
    std::string_view viewer;  // where to open the result
    bool is_binary = false;
    // A timeline holds single calls, and its viewer copes with about this many. 0 for a format that sums.
    uint64_t most_calls = 0;
    Exported (*write)(const analysis::Selection&, const ExportOptions&, Output&) = nullptr;
};

Exported write_perfetto(const analysis::Selection& selection, const ExportOptions& options, Output& output);
Exported write_chrome(const analysis::Selection& selection, const ExportOptions& options, Output& output);
Exported write_folded(const analysis::Selection& selection, const ExportOptions& options, Output& output);

// The files BASE.otf and so on, as ppamltracer writes them. Throws an Error.
void write_ppamltracer_otf(const trace::Trace& trace, const std::string& base);

inline constexpr Exporter kExporters[] = {
    {"perfetto", ".pftrace", "https://ui.perfetto.dev", true, 3'000'000, write_perfetto},
    {"chrome", ".json", "https://ui.perfetto.dev or chrome://tracing", false, 1'000'000, write_chrome},
    {"folded", ".folded", "flamegraph.pl or https://www.speedscope.app", false, 0, write_folded},
};

}  // namespace luge::formats
