// Which names each block of events has, so that a question about a few names skips the other blocks.
//
// The recorder spends no time on this. A block's ops list its names, and are far quicker to look through than
// to decode. For a long trace the lists are kept in `names.luge-index`, and then a block is not even read.
#pragma once

#include <mutex>

#include "trace/block_reader.h"
#include "trace/index_file.h"

namespace luge::analysis {

// Safe from several threads, each with a reader of its own. `wanted` has a flag for each name.
class BlockNames {
public:
    // By default, a trace is long if looking through it takes over a twentieth of a second.
    explicit BlockNames(const trace::Trace& trace, uint64_t least_calls_for_index = 40'000'000);

    // Reads nothing, and so is true for a block that has not been listed yet.
    bool may_have(const trace::Block& block, std::span<const uint8_t> wanted) const {
        return look_up(block, wanted).value_or(true);
    }
    bool has(const trace::Block& block, std::span<const uint8_t> wanted, trace::BlockReader& reader);
    // Writes the index, if the trace is long and more blocks have been listed than it had.
    void save() const;

private:
    void load(std::string_view column);
    std::optional<bool> look_up(const trace::Block& block, std::span<const uint8_t> wanted) const;
    size_t index_of(const trace::Block& block) const { return &block - trace_.event_blocks.data(); }

    const trace::Trace& trace_;
    std::optional<trace::IndexFile> file_;
    mutable std::mutex mutex_;
    std::vector<std::optional<std::vector<trace::NameId>>> lists_;  // by block, each sorted
    bool has_grown_ = false;
};

}  // namespace luge::analysis
