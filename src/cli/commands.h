// The list of commands. Each is defined in the file of its name.
#pragma once

#include <vector>

#include "cli/command.h"

namespace luge::cli {

Command record_command();
Command inspect_command();
Command info_command();
Command stats_command();
Command tree_command();
Command calls_command();
Command last_command();
Command why_command();
Command causal_command();
Command heap_command();
Command diff_command();
Command ranks_command();
Command threads_command();
Command coverage_command();
Command sql_command();
Command snapshot_command();
Command export_command();
Command import_command();
Command scrub_command();
Command view_command();
Command doctor_command();

// Serves the Python package, and is not listed.
Command columns_command();

// In the order of `luge --help`.
inline std::vector<Command> all_commands() {
    return {
        record_command(),   inspect_command(), info_command(),    stats_command(),    tree_command(),
        calls_command(),    last_command(),    why_command(),     causal_command(),   heap_command(),
        diff_command(),     ranks_command(),   threads_command(), coverage_command(), sql_command(),
        snapshot_command(), export_command(),  import_command(),  scrub_command(),    view_command(),
        doctor_command(),
    };
}

}  // namespace luge::cli
