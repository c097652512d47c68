#include "trace/heap/replay.h"

#include <algorithm>

#include "trace/block.h"
#include "trace/varint.h"

namespace luge::trace {

Remains remains_at(const ProcessEnd& end) {
    using How = ProcessEnd::How;
    if (end.how == How::kExec) return Remains::kDiscarded;
    const bool has_exited = end.how == How::kReturn || end.how == How::kExit || end.how == How::kQuickExit ||
                            end.how == How::kImmediateExit;
    return has_exited ? Remains::kLeaked : Remains::kLeft;
}

Nanos HeapReplay::Cursor::time_of(const HeapEvent& event) const {
    const int64_t length = events.back().ticks - events.front().ticks;
    if (length == 0) return header.from;
    return header.from + static_cast<Nanos>(__int128_t{event.ticks - events.front().ticks} *
                                            (header.to - header.from) / length);
}

void HeapReplay::add_stored(std::span<const StoredBlock> blocks) {
    for (const StoredBlock& block : blocks) {
        if (block.header.type == BlockType::kHeapEvents) add({block});
        if (block.header.type == BlockType::kHeapState && block.header.items == 0 && !folded_until_)
            load_state(block);
    }
}

void HeapReplay::add(Source events) {
    Nanos& last = last_events_[events.header.calls];
    last = std::max(last, events.header.to);
    const Nanos from = events.header.from;
    first_time_ = std::min(first_time_.value_or(from), from);
    was_overtaken_ |= from < now_;
    waiting_.emplace(from, std::move(events));
}

// A process's end has the time at which it called `exit`, and its destructors run after that.
void HeapReplay::add_end(ProcessId process, const ProcessEnd& end) {
    if (end.how == ProcessEnd::How::kRunning || stored_ends_.contains(process)) return;
    Nanos time = std::clamp(end.time.value_or(0), -kMaxTime, kMaxTime);
    if (const auto last = last_events_.extract(process)) time = std::max(time, last.mapped() + 1);
    was_overtaken_ |= time < now_;
    ends_.emplace(time, End{process, remains_at(end)});
}

void HeapReplay::open(const Source& source) {
    Cursor cursor{source.header, opened_++};
    if (!spare_.empty()) {
        cursor.events = std::move(spare_.back());
        spare_.pop_back();
    }
    try {
        decode_heap_events(source.header,
                           source.payload ? *source.payload : read_payload(*file_, source, storage_),
                           latest_ticks_, cursor.events);
    } catch (const DamagedBlock&) {
        return damage_.push_back(source.offset);
    }
    constexpr int64_t kMostTicks = int64_t{1} << 60;
    latest_ticks_ = std::clamp(cursor.events.front().ticks, -kMostTicks, kMostTicks);
    open_.push_back(std::move(cursor));
}

// All threads must stop at one count, since their times are too rough to order them.
int64_t HeapReplay::ticks_at(Nanos time) const {
    int64_t ticks = INT64_MAX;
    for (const Cursor& cursor : open_) {
        const std::span rest = std::span(cursor.events).subspan(cursor.next);
        const auto later = std::ranges::partition_point(
            rest, [&](const HeapEvent& event) { return cursor.time_of(event) < time; });
        if (later != rest.end()) ticks = std::min(ticks, later->ticks);
    }
    return ticks;
}

void HeapReplay::merge_before(int64_t ticks) {
    std::vector<Cursor*> due;
    for (Cursor& cursor : open_) {
        cursor.stop =
            std::ranges::lower_bound(cursor.events, ticks, {}, &HeapEvent::ticks) - cursor.events.begin();
        if (cursor.next < cursor.stop) due.push_back(&cursor);
    }
    auto is_later = [](const Cursor* one, const Cursor* other) {
        return std::pair(one->events[one->next].ticks, one->number) >
               std::pair(other->events[other->next].ticks, other->number);
    };
    std::ranges::make_heap(due, is_later);
    while (!due.empty()) {
        std::ranges::pop_heap(due, is_later);
        Cursor& cursor = *due.back();
        const size_t first = cursor.next;
        if (due.size() == 1) cursor.next = cursor.stop;
        while (cursor.next < cursor.stop && !is_later(&cursor, due.front())) cursor.next++;
        if (const HeapEvent* peak =
                ledger_.apply(cursor.header.calls, cursor.header.track,
                              std::span(cursor.events).subspan(first, cursor.next - first)))
            peak_time_ = cursor.time_of(*peak);
        if (cursor.next < cursor.stop)
            std::ranges::push_heap(due, is_later);
        else
            due.pop_back();
    }
    std::erase_if(open_, [&](Cursor& cursor) {
        if (cursor.next < cursor.events.size()) return false;
        if (spare_.size() < 2) spare_.push_back(std::move(cursor.events));
        return true;
    });
}

void HeapReplay::run_until(Nanos time) {
    for (;;) {
        const Nanos opening = waiting_.empty() ? INT64_MAX : waiting_.begin()->first - kHeapSlackNs;
        const Nanos ending = ends_.empty() ? INT64_MAX : ends_.begin()->first;
        if (std::min(opening, ending) >= time) break;
        int64_t ticks = ticks_at(std::min(opening, ending));
        if (opening <= ending) {
            merge_before(ticks);
            open(waiting_.extract(waiting_.begin()).mapped());
            continue;
        }
        const End end = ends_.extract(ends_.begin()).mapped();
        for (const Cursor& cursor : open_)
            if (cursor.header.calls == end.process) ticks = std::max(ticks, cursor.events.back().ticks + 1);
        merge_before(ticks);
        ledger_.end_process(end.process, end.remains);
    }
    merge_before(ticks_at(time));
    now_ = std::clamp(time, now_, kMaxTime);
}

void HeapReplay::run_with_snapshots_until(Nanos time) {
    constexpr size_t kMost = 64;
    constexpr Nanos kFirstStepNs = 125'000;
    while (first_time_ || !snapshots_.empty()) {
        const Nanos step = snapshots_.size() > 1 ? snapshots_[1].time - snapshots_[0].time : kFirstStepNs;
        const Nanos due = snapshots_.empty() ? first_time_.value_or(0) : snapshots_.back().time + step;
        if (due > time) break;
        run_until(due);
        snapshots_.push_back(HeapSnapshot::of(ledger_, due));
        if (snapshots_.size() < kMost) continue;
        for (size_t index = 1; index < kMost / 2; index++)
            snapshots_[index] = std::move(snapshots_[2 * index]);
        snapshots_.resize(kMost / 2);
    }
    run_until(time);
}

void HeapReplay::restart(Nanos time) {
    ledger_.restart();
    peak_time_ = time;
}

std::vector<StoredBlock> HeapReplay::save(std::string& out, const FileIndex& index) {
    std::vector<uint32_t> numbers;
    const auto [accounts, blocks, threads] =
        ledger_.save([&](ProcessId id) { return index.processes.contains(id); },
                     [&](TrackId id) { return index.tracks.contains(id); }, numbers);
    std::vector<HeapSnapshot> snapshots;
    snapshots.reserve(snapshots_.size());
    for (const HeapSnapshot& snapshot : snapshots_) snapshots.push_back(snapshot.renumbered(numbers));
    // A process may lose its description before its last events have been replayed.
    std::string ends;
    for (const auto& [time, end] : ends_) {
        for (uint64_t number :
             {uint64_t{end.process}, static_cast<uint64_t>(end.remains), protozero::encode_zigzag64(time)})
            append_varint(ends, number);
    }
    append_block(out, {.type = BlockType::kHeapState, .from = std::min(peak_time_, now_), .to = now_},
                 {{accounts}, {blocks}, {threads}, {ends}, {column_of(snapshots)}});
    for (const Cursor& cursor : open_) {
        BlockHeader header = cursor.header;
        header.from = cursor.time_of(cursor.events[cursor.next]);
        append_heap_events(out, header, std::span(cursor.events).subspan(cursor.next));
    }
    std::vector<StoredBlock> unread;
    unread.reserve(waiting_.size());
    for (const auto& [time, source] : waiting_) unread.push_back(source);
    return unread;
}

void HeapReplay::load_state(const StoredBlock& block) try {
    folded_until_ = now_ = block.header.to;
    peak_time_ = block.header.from;
    const std::string_view payload = read_payload(*file_, block, storage_);
    std::array<std::string, 5> storage;
    auto column = [&](size_t index) { return unpack_column(payload, index, storage[index]); };
    ledger_.load(column(0), column(1), column(2));
    for (VarintReader ends(column(3)); ends.remaining() > 0;) {
        const End end{static_cast<ProcessId>(ends.read(UINT32_MAX)),
                      static_cast<Remains>(ends.read(static_cast<uint64_t>(Remains::kDiscarded)))};
        stored_ends_.insert(end.process);
        ends_.emplace(std::clamp(protozero::decode_zigzag64(ends.read()), -kMaxTime, kMaxTime), end);
    }
    snapshots_ = read_snapshots(column(4), ledger_.accounts().size());
} catch (const DamagedBlock&) {
    damage_.push_back(block.offset);
}

}  // namespace luge::trace
