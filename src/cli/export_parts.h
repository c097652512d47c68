// Where an export goes, and how one is divided among the ranks of a parallel job.
#pragma once

#include "analysis/selection.h"
#include "cli/command.h"
#include "formats/exporters.h"

namespace luge::cli {

std::string export_path(const Arguments& arguments, const formats::Exporter& exporter,
                        const trace::Trace& trace, const trace::ProcessInfo* subject = nullptr);

// For an exporter that makes its own files. If it is per rank, each rank with its descendants gets a set.
formats::Exported export_files(const Arguments& arguments, const formats::Exporter& exporter,
                               const analysis::Selection& selection, const formats::ExportOptions& options);

}  // namespace luge::cli
