// Decodes the blocks of one file with its own ids and times, for a copy that writes them again.
//
// Each function throws DamagedBlock, and what it returns lives until the next call.
#pragma once

#include <array>

#include "trace/file_index.h"
#include "trace/span.h"
#include "trace/trace.h"

namespace luge::trace {

class StoredReader {
public:
    StoredReader(const File& file, const FileIndex& index);

    std::span<const Span> spans(const StoredBlock& block, bool ends_track = false);
    std::span<const CallEnd> call_ends(const StoredBlock& block);

private:
    const File& file_;
    TraceFile names_;  // translates each id to itself
    std::string payload_;
    std::array<std::string, kEventColumns> columns_;
    std::vector<Span> spans_;
    std::vector<CallEnd> call_ends_;
};

}  // namespace luge::trace
