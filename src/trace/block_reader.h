// Decodes the blocks of a trace, one at a time. Each thread needs a reader of its own.
//
// A damaged block is noted in the trace and reads as empty. What a function returns lives until the next
// call.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "support/file.h"
#include "trace/span.h"
#include "trace/sums.h"
#include "trace/trace.h"

namespace luge::trace {

class BlockReader {
public:
    explicit BlockReader(const Trace& trace) : trace_(&trace) {}

    // Calls that are open at the end of a track come out as unfinished.
    std::span<Span> spans(const Block& block);
    // The names that the block's spans have, in no order and perhaps with repeats. This takes a fraction of
    // the time of spans(), which goes on from here if it is called next.
    std::span<const NameId> names(const Block& block);
    // The block that spans() read last, with its notes and moves.
    const Block& block() const { return *block_; }
    std::span<const Note> notes() const { return extras_.notes; }
    std::vector<Note>& notes() { return extras_.notes; }
    std::span<const Move> moves() const { return extras_.moves; }
    std::span<const CallEnd> call_ends(const Block& block);
    std::span<const Count> counts(const Block& block);
    Sums sums(const Block& block);
    // Checks the block's checksum without decoding it.
    void verify(const Block& block);

private:
    template <typename Decode>
    bool read(const Block& block, Decode decode);
    void unpack_ops(std::string_view payload);

    const Trace* trace_;
    const Block* block_ = nullptr;
    File file_;  // just one stays open, since a trace may have thousands
    uint32_t open_file_ = 0;
    std::string payload_;
    std::array<std::string, kEventColumns> columns_;
    // While names() is the latest call: its block, and what it has read and unpacked of that.
    const Block* listed_ = nullptr;
    std::string_view listed_payload_;
    std::array<std::string_view, kEventColumns> unpacked_;
    std::vector<NameId> names_;
    std::vector<Span> spans_;
    SpanExtras extras_;
    std::vector<CallEnd> call_ends_;
    std::vector<Count> counts_;
};

// One for each worker of parallel_for.
std::vector<BlockReader> readers_for_workers(const Trace& trace);

}  // namespace luge::trace
