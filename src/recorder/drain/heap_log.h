// What the threads of a recording share with --heap: the table of call paths, and the way to the file.
#pragma once

#include <mutex>

#include "channel/heap.h"
#include "recorder/drain/drain_context.h"
#include "recorder/drain/site_names.h"
#include "trace/heap/flat_table.h"
#include "trace/heap/replay.h"

namespace luge::recorder {

class HeapLog {
public:
    explicit HeapLog(DrainContext& context) : context_(context), names_(context.functions) {}

    // One of these two comes first. The second is for a salvage.
    void start(uint32_t interval);
    void restore(const File& file, const trace::FileIndex& index);

    // As the last site of a path, it stands for the allocator. It adds only the functions that have jumped
    // there.
    static constexpr channel::CallSite kAllocator{0, channel::CallSite::kTooDeep - 1};

    // These two are safe from any thread.
    trace::PathId child(trace::PathId parent, channel::CallSite site);
    void write(const std::shared_ptr<TracedProcess>& process, const trace::BlockHeader& header,
               std::span<const trace::HeapEvent> events);

    // After every thread's block has been ended: names the new sites, and notes that the file has all events
    // from before that time.
    void settle(trace::Nanos time);
    uint64_t unsettled_bytes() const { return unsettled_bytes_; }

    // Except in a salvage: the blocks that were written, and the processes that have ended after theirs.
    struct Written {
        std::vector<trace::HeapReplay::Source> blocks;
        std::vector<trace::Process> ended;
    };
    Written take_written();

private:
    static uint64_t key_of(const trace::Site& site);
    trace::SiteId id_of(trace::Site site);
    trace::PathId stored_child(trace::PathId parent, trace::SiteId site);
    void write_paths(bool is_settling);

    DrainContext& context_;
    SiteNames names_;
    std::mutex mutex_;
    trace::HeapPaths paths_;
    trace::HeapPaths::Extent defined_;
    size_t named_sites_ = 1;
    trace::FlatTable<trace::SiteId> site_ids_;
    trace::FlatTable<trace::PathId> path_ids_;
    std::unordered_map<uint64_t, std::vector<trace::SiteId>> missing_between_;  // by the ids of two sites
    uint64_t unsettled_bytes_ = 0;
    std::vector<trace::HeapReplay::Source> written_;
    std::map<trace::ProcessId, std::shared_ptr<TracedProcess>> processes_;
};

}  // namespace luge::recorder
