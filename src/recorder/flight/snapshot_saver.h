// Saves snapshots with the source files and lines of their functions.
//
// The recording itself gets those only at its end, since looking them up can take seconds. A snapshot needs
// its own, to read the same after a rebuild or on another machine.
#pragma once

#include <map>

#include "binary/source_lines.h"
#include "trace/window_copy.h"

namespace luge::recorder {

// For the snapshots of one recording, one at a time.
class SnapshotSaver {
public:
    // As trace::save_snapshot().
    void save(const trace::FilePrefix& source, const std::filesystem::path& path,
              const std::optional<trace::SlowCall>& slow_call = std::nullopt);

private:
    std::map<trace::NameId, std::optional<binary::SourceLocation>> locations_;  // those looked up so far
};

}  // namespace luge::recorder
