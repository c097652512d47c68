// The list of export formats. Each is defined in the file or folder of its name.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/selection.h"
#include "support/output.h"

namespace luge::analysis {
struct HeapView;
}

namespace luge::formats {

struct ExportOptions {
    bool count_calls = false;  // in place of time, where a format holds one value
    std::optional<uint32_t> levels;
    const analysis::HeapView* heap = nullptr;  // in place of time or calls
};

struct Exported {
    uint64_t calls = 0;
    std::vector<std::string> remarks;  // on what was left out
    // From a format that makes its own files: the one to open, and the size of all.
    std::string path;
    uint64_t bytes = 0;
};

// A format either writes one stream of bytes, or makes its own files at a path. Both throw an Error.
using WriteStream = Exported(const analysis::Selection& selection, const ExportOptions& options,
                             Output& output);
using WriteFiles = Exported(const analysis::Selection& selection, const ExportOptions& options,
                            const std::string& path);

struct Exporter {
    std::string_view name;
    std::string_view suffix;  // an output path with this suffix needs no --format
    std::string_view viewer;  // where to open the result
    bool is_binary = false;
    bool sums = false;            // it holds call paths, and no single calls
    bool has_value = false;       // it holds either time or calls
    bool has_background = false;  // time off the CPU, and the counters of processes
    uint64_t most_calls = 0;      // what its viewer copes with, or 0 for no limit
    WriteStream* write = nullptr;
    WriteFiles* write_files = nullptr;
    std::string_view name_in_folder;  // where the path may be a folder; with placeholders
    bool is_per_rank = false;         // each rank of a parallel job gets files of its own
};

WriteStream write_perfetto, write_chrome, write_folded, write_flamegraph, write_pprof;
WriteFiles write_sqlite, write_otf, write_otf2, write_rocprof, write_rocpd, write_xray;

// The files BASE.otf and so on, as ppamltracer writes them. Throws an Error.
void write_ppamltracer_otf(const trace::Trace& trace, const std::string& base);

// clang-format off
inline constexpr Exporter kExporters[] = {
    {.name = "perfetto", .suffix = ".pftrace", .viewer = "https://ui.perfetto.dev",
     .is_binary = true, .has_background = true, .most_calls = 3'000'000, .write = write_perfetto},
    {.name = "chrome", .suffix = ".json", .viewer = "https://ui.perfetto.dev or chrome://tracing",
     .has_background = true, .most_calls = 1'000'000, .write = write_chrome},
    {.name = "folded", .suffix = ".folded", .viewer = "flamegraph.pl or https://www.speedscope.app",
     .sums = true, .has_value = true, .write = write_folded},
    {.name = "flamegraph", .suffix = ".svg", .viewer = "a browser",
     .sums = true, .has_value = true, .write = write_flamegraph},
    {.name = "pprof", .suffix = ".pb.gz", .viewer = "go tool pprof",
     .is_binary = true, .sums = true, .write = write_pprof},
    {.name = "sqlite", .suffix = ".db", .viewer = "sqlite3",
     .write_files = write_sqlite},
    {.name = "otf", .suffix = ".otf", .viewer = "otfprint or otfprofile",
     .write_files = write_otf, .name_in_folder = "traces.otf"},
    {.name = "otf2", .suffix = ".otf2", .viewer = "otf2-print or ViTE",
     .write_files = write_otf2, .name_in_folder = "traces.otf2"},
    {.name = "rocprof", .viewer = "a spreadsheet",
     .write_files = write_rocprof, .name_in_folder = "%hostname%/%pid%", .is_per_rank = true},
    {.name = "rocpd", .viewer = "sqlite3",
     .write_files = write_rocpd, .name_in_folder = "%hostname%/%pid%", .is_per_rank = true},
    {.name = "xray", .suffix = ".xray", .viewer = "llvm-xray",
     .write_files = write_xray},
};
// clang-format on

}  // namespace luge::formats
