#include "recorder/drain/call_counts.h"

#include <algorithm>

namespace luge::recorder {
namespace {

// A counter may go down: its last reading may have had a call that was then chosen, or one for each level of
// signal handlers.
constexpr uint64_t kMostCallsTakenBack = 8;

}  // namespace

void CallCounts::add_entry(uint32_t counter) {
    track_.builder().end_pending_jump();
    track_.add_untimed_entry();
    entries_.resize(track_.context().functions.counted_names().size());
    entries_[counter]++;
    last_entry_ = {counter, track_.builder().writer().time()};
}

std::span<channel::Counter> CallCounts::counters() const {
    if (buffer_.header().counts.load() == 0) return {};
    return track_.context().channel.counters(buffer_, track_.context().functions.counted_names().size());
}

void CallCounts::write(bool reads_counters) {
    const DrainContext& context = track_.context();
    const std::span<const trace::NameId> names = context.functions.counted_names();
    reads_counters = reads_counters && buffer_.header().counts.load() != 0;
    if (entries_.empty() && !reads_counters) return;
    std::vector<uint64_t> calls = std::exchange(entries_, {});
    calls.resize(names.size());
    const trace::Nanos until = std::max({context.salvaging ? 0 : context.now, track_.time(), written_until_});
    if (reads_counters) {
        counters_written_.resize(names.size());
        std::vector<uint64_t> readings = counters_written_;
        std::ranges::transform(counters(), readings.begin(), &channel::Counter::calls);
        // No thread makes more than one call a nanosecond.
        const auto most = static_cast<uint64_t>(context.now - written_until_ + kLatestAfterRoundStart);
        for (size_t counter = 0; counter < names.size(); counter++) {
            const uint64_t added = readings[counter] - counters_written_[counter];
            if (-added <= kMostCallsTakenBack)
                readings[counter] = counters_written_[counter];
            else if (added > most)
                track_.report_damage();
            else
                calls[counter] += added;
        }
        are_counters_unsaved_ |= readings != counters_written_;
        counters_written_ = std::move(readings);
    }
    std::vector<trace::Count> counts;
    for (size_t counter = 0; counter < names.size(); counter++) {
        if (calls[counter] > 0) counts.push_back({names[counter], calls[counter]});
        written_calls_ += calls[counter];
    }
    context.writer.write_counts(track_.description().id, written_until_, until, counts);
    if (reads_counters) written_until_ = until;
}

void CallCounts::describe_last_counted() {
    channel::LastCounted last = last_counted();
    if (last.counter_plus_one == 0 && last_entry_)
        last = {last_entry_->first + 1, last_entry_->second != track_.builder().writer().time()};
    const std::span<const trace::NameId> names = track_.context().functions.counted_names();
    if (last.counter_plus_one == 0 || last.counter_plus_one > names.size()) return;
    track_.set_last_counted({names[last.counter_plus_one - 1], last.is_stale == 0});
}

void CallCounts::save_counters(Journal& journal) {
    if (std::exchange(are_counters_unsaved_, false))
        journal.set(Journal::Topic::kCounters, buffer_.location.index,
                    Packer().add(counters_written_).take());
}

void CallCounts::restore_counters(const Journal::Entries& journal) {
    if (const auto entry = journal.find({Journal::Topic::kCounters, buffer_.location.index});
        entry != journal.end())
        Unpacker(entry->second).get(counters_written_);
}

}  // namespace luge::recorder
