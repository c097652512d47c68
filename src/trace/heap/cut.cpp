#include "trace/heap/cut.h"

#include <algorithm>
#include <set>

#include "support/error.h"
#include "trace/heap/paths.h"
#include "trace/heap/replay.h"
#include "trace/window_copy.h"

namespace luge::trace {
namespace {

Nanos start_of_newest(std::vector<const StoredBlock*> events, uint64_t most_bytes) {
    std::ranges::sort(events, std::greater(), [](const StoredBlock* block) { return block->header.to; });
    uint64_t bytes = 0;
    for (const StoredBlock* block : events)
        if ((bytes += sizeof(BlockHeader) + block->header.size) > most_bytes) return block->header.to + 1;
    return -kMaxTime;
}

// One that has called `exit` may go on releasing blocks, for as long as it has a thread.
void add_ends(const FileIndex& index, HeapReplay& replay) {
    std::set<ProcessId> running;
    for (const auto& [id, track] : index.tracks)
        if (track.type == Track::Type::kThread && !track.ended && !index.end) running.insert(track.process);
    for (const auto& [id, process] : index.processes)
        if (!running.contains(id)) replay.add_end(id, process.end);
}

}  // namespace

void cut_heap(const File& source, const FileIndex& index, Nanos from, std::optional<uint64_t> most_bytes,
              FileWriter& writer) {
    if (std::ranges::none_of(index.blocks,
                             [](const StoredBlock& block) { return is_about_heap(block.header.type); }))
        return;
    HeapPaths paths;
    const bool is_damaged = !paths.read(source, index.blocks).empty();
    std::vector<const StoredBlock*> events;
    for (const StoredBlock& block : index.blocks)
        if (block.header.type == BlockType::kHeapEvents) events.push_back(&block);
    if (most_bytes) from = std::max(from, start_of_newest(events, *most_bytes));
    from = std::min(from, index.end ? *index.end + 1 : paths.settled - kHeapSlackNs);

    HeapReplay replay(&source, paths.interval);
    replay.add_stored(index.blocks);
    add_ends(index, replay);
    replay.run_with_snapshots_until(from);
    if (is_damaged || !replay.damage().empty()) throw Error("the recording's file is damaged");
    std::string blocks;
    paths.append(blocks, {}, paths.extent());
    writer.write_blocks(std::exchange(blocks, {}));
    const std::vector<StoredBlock> unread = replay.save(blocks, index);
    writer.write_blocks(blocks);
    events.clear();
    for (const StoredBlock& block : unread) events.push_back(&block);
    copy_blocks(source, std::move(events), writer);
}

}  // namespace luge::trace
