#include "analysis/heap/heap_profile.h"

#include <fcntl.h>

#include <algorithm>

#include "analysis/why/standard_library.h"
#include "support/error.h"
#include "support/units.h"
#include "trace/heap/paths.h"
#include "trace/heap/replay.h"
#include "trace/heap/totals.h"
#include "trace/varint.h"

namespace luge::analysis {
namespace {

using trace::HeapLedger;
using trace::PathId;
using trace::Remains;

// From the recorder's gaps about programs that had no runtime.
constexpr std::string_view kOnlySampled = " were only sampled, since ";
constexpr std::string_view kUntraced = " ran untraced: ";

// What the filter and the C library make of a stored path.
struct PathFacts {
    NodeId node = 0;
    bool is_under = false;        // a root of --under
    bool is_lasting = false;      // the C library keeps what this allocates
    bool is_starting_up = false;  // the loader, and nothing but the runtime's constructors
    bool ends_in_loader = false;
};

class Builder {
public:
    Builder(const Selection& selection, const HeapRequest& request)
        : selection_(selection), trace_(selection.trace()), filter_(selection.filter()), request_(request) {}

    HeapProfile build() {
        size_t files = 0;
        for (const trace::TraceFile& file : trace_.files) {
            if (file.heap_blocks.empty() ||
                (!filter_.processes.empty() && std::ranges::none_of(file.process_ids, [&](const auto& ids) {
                    return selection_.has_process(ids.second);
                })))
                continue;
            add_file(file);
            if (++files > 1) profile_.peak_time.reset();
        }
        if (filter_.to && *filter_.to < trace_.end) profile_.until = filter_.to;
        return std::move(profile_);
    }

private:
    uint32_t frame_of(NameId name, const std::string& file, uint32_t line) {
        const auto [known_file, is_new_file] = files_.try_emplace(file, profile_.files.size());
        if (is_new_file) profile_.files.push_back(file);
        const auto [known, is_new] =
            frames_.try_emplace({name, known_file->second, line}, profile_.frames.size());
        if (is_new) profile_.frames.push_back({name, known_file->second, line, is_standard(trace_, name)});
        return known->second;
    }

    std::vector<PathFacts> examine(const trace::TraceFile& file, const trace::HeapPaths& paths) {
        struct SiteFacts {
            std::vector<uint32_t> frames;
            bool is_lasting = false;
            bool is_loader = false;
        };
        std::vector<SiteFacts> sites(paths.sites.size());
        for (size_t id = 0; id < sites.size(); id++) {
            for (const trace::SiteFrame& frame : paths.sites[id].frames)
                sites[id].frames.push_back(
                    frame_of(file.name(frame.name), paths.files[frame.file], frame.line));
            if (sites[id].frames.empty()) sites[id].frames.push_back(frame_of(trace::kLostName, "", 0));
            const HeapFrame& outer = profile_.frames[sites[id].frames.front()];
            const std::string& text = trace_.names[outer.name].text;
            sites[id].is_loader = trace_.module_name(outer.name).starts_with("ld-linux");
            sites[id].is_lasting =
                (outer.is_standard && (text.ends_with("file_doallocate") || text == "setlocale")) ||
                text == "_GLOBAL__sub_I_eh_alloc.cc";  // a static libstdc++'s reserve for exceptions
        }
        std::vector<PathFacts> facts(paths.paths.size());
        facts[0].is_under = filter_.under.empty();
        profile_.tree.reserve(profile_.tree.size() + facts.size());
        for (PathId id = 1; id < facts.size(); id++) {
            const trace::HeapPath path = paths.paths[id];
            const SiteFacts& site = sites[path.site];
            PathFacts& own = facts[id] = facts[path.parent];
            own.is_lasting |= site.is_lasting;
            own.is_starting_up |= path.parent == 0 && site.is_loader;
            own.ends_in_loader = site.is_loader;
            for (uint32_t index : site.frames) {
                const HeapFrame& frame = profile_.frames[index];
                own.is_starting_up &= frame.is_standard;
                own.is_under |= selection_.is_root(frame.name);
                if (own.is_under && selection_.has_name(frame.name))
                    own.node = profile_.tree.child(own.node, index);
            }
        }
        return facts;
    }

    HeapLedger::Choice choice_for(const trace::TraceFile& file, const std::vector<PathFacts>& facts) const {
        auto chooses_account = [&](trace::ProcessId process, trace::Pool pool, PathId path) {
            const PathFacts& own = facts[path < facts.size() ? path : 0];
            const auto known = file.process_ids.find(process);
            return (request_.pools ? std::ranges::count(*request_.pools, pool) > 0 : is_usual(pool)) &&
                   own.is_under && (own.node != 0 || filter_.only.empty()) &&
                   (known != file.process_ids.end() ? selection_.has_process(known->second)
                                                    : filter_.processes.empty());
        };
        auto chooses_track = [&](trace::TrackId track) {
            const auto known = file.track_ids.find(track);
            return filter_.threads.empty() ||
                   (known != file.track_ids.end() && selection_.has_owner_of(known->second));
        };
        return {chooses_account, chooses_track};
    }

    void check_against_state(const trace::TraceFile& file, Nanos folded_until) {
        profile_.is_folded = true;
        const Nanos first = file.trace_time(folded_until);
        if (!filter_.threads.empty())
            throw Error(
                "the allocations from before the window are summed over all threads; leave out --thread");
        if (filter_.from.value_or(first) < first || filter_.to.value_or(first) < first)
            throw Error("the allocations before {} have given way to their sums; choose a later time",
                        exact_seconds(first));
    }

    // The times of a history's steps, or none if no time passes.
    static std::vector<Nanos> steps_of(const trace::TraceFile& file, Nanos from, Nanos to,
                                       std::span<const trace::HeapSnapshot> folded = {}) {
        Nanos first = folded.empty() ? trace::kMaxTime : folded.front().time;
        Nanos last = 0;
        for (const trace::HeapSnapshot& snapshot : folded)
            if (!snapshot.live.empty()) last = snapshot.time;
        for (const trace::StoredBlock& block : file.heap_blocks) {
            if (block.header.type != trace::BlockType::kHeapEvents) continue;
            first = std::min(first, block.header.from);
            last = std::max(last, block.header.to);
        }
        first = std::max(first, from);
        last = std::min(last, to);
        std::vector<Nanos> times;
        constexpr Nanos kSteps = std::tuple_size_v<HeapHistory> - 1;
        for (Nanos step = 0; step <= kSteps && first < last; step++)
            times.push_back(first + (last - first) / kSteps * step);
        return times;
    }

    void add_to_histories(const trace::HeapSnapshot& snapshot, size_t step) {
        for (const auto& [account, bytes] : snapshot.live) {
            if (account >= history_of_.size()) history_of_.resize(account + 1, HeapEntry::kNoHistory);
            if (history_of_[account] == HeapEntry::kNoHistory) {
                history_of_[account] = profile_.histories.size();
                profile_.histories.emplace_back();
            }
            profile_.histories[history_of_[account]][step] = bytes;
        }
    }

    // Stored totals serve unless a filter changes what the peak is of. Returns false if it has added nothing.
    bool add_totals(const trace::TraceFile& file, const File& opened, const trace::HeapPaths& paths,
                    const std::vector<PathFacts>& facts) {
        constexpr size_t kLeastSnapshots = 32;
        const auto block = std::ranges::find_if(file.heap_blocks, [](const trace::StoredBlock& stored) {
            return stored.header.type == trace::BlockType::kHeapState &&
                   stored.header.items == trace::kTotalsMark;
        });
        if (block == file.heap_blocks.end() || filter_.looks_at_calls() || filter_.chooses_tracks() ||
            !filter_.only.empty() || request_.pools)
            return false;
        HeapLedger ledger(paths.interval, {});
        std::vector<trace::HeapSnapshot> snapshots;
        try {
            std::string storage;
            snapshots = read_heap_totals(read_payload(opened, *block, storage), ledger);
        } catch (const trace::DamagedBlock&) {
            trace_.note_damage(&file - trace_.files.data(), block->offset);
            return false;
        }
        if (request_.wants_history) {
            const std::vector<Nanos> times = steps_of(file, 0, INT64_MAX);
            std::erase_if(snapshots, [&](const trace::HeapSnapshot& snapshot) {
                return times.empty() || snapshot.time > times.back();
            });
            if (snapshots.size() < kLeastSnapshots) return false;
            for (size_t step = 0; step < times.size(); step++)
                add_to_histories(snapshots[(snapshots.size() - 1) * step / (times.size() - 1)], step);
        }
        // The recorder has stored them before it knew how every process ended.
        std::vector<HeapLedger::Account> accounts(ledger.accounts().begin(), ledger.accounts().end());
        for (HeapLedger::Account& account : accounts) {
            const auto process = file.process_ids.find(account.process);
            const trace::ProcessEnd end = process != file.process_ids.end()
                                              ? trace_.processes[process->second].end
                                              : trace::ProcessEnd();
            trace::HeapSums& sums = account.sums;
            const HeapAmount rest = (std::exchange(sums.live, {}) += std::exchange(sums.left, {})) +=
                std::exchange(sums.leaked, {});
            if (end.how == trace::ProcessEnd::How::kRunning)
                sums.live = rest;
            else if (const Remains remains = remains_at(end); remains != Remains::kDiscarded)
                (remains == Remains::kLeaked ? sums.leaked : sums.left) = rest;
        }
        add_entries(file, accounts, facts);
        profile_.unmatched_releases += paths.interval == 0 ? ledger.unmatched_releases() : 0;
        profile_.peak_time = file.trace_time(block->header.from);
        return true;
    }

    void add_ends(const trace::TraceFile& file, trace::HeapReplay& replay) {
        for (const auto& [stored, id] : file.process_ids) {
            trace::ProcessEnd end = trace_.processes[id].end;
            profile_.has_exit |= selection_.has_process(id) && remains_at(end) == Remains::kLeaked &&
                                 end.time < filter_.to.value_or(INT64_MAX);
            if (end.time) end.time = file.own_time(*end.time);
            replay.add_end(stored, end);
        }
    }

    void add_file(const trace::TraceFile& file) {
        const std::shared_ptr<const File> opened =
            file.held ? file.held : std::make_shared<File>(File::open(file.path, O_RDONLY));
        trace::HeapPaths paths;
        for (uint64_t offset : paths.read(*opened, file.heap_blocks))
            trace_.note_damage(&file - trace_.files.data(), offset);
        profile_.interval = std::max(profile_.interval, paths.interval);
        const std::vector<PathFacts> facts = examine(file, paths);
        trace::HeapReplay replay(opened.get(), paths.interval, choice_for(file, facts));
        replay.add_stored(file.heap_blocks);
        if (replay.folded_until().value_or(0) > 0) check_against_state(file, *replay.folded_until());
        add_ends(file, replay);
        history_of_.clear();
        if (add_totals(file, *opened, paths, facts)) return;

        const Nanos from = filter_.from ? file.own_time(*filter_.from) : -trace::kMaxTime;
        const Nanos to = filter_.to && *filter_.to < trace_.end ? file.own_time(*filter_.to) : INT64_MAX;
        if (filter_.from) {
            replay.run_until(from);
            replay.restart(from);
        }
        const std::span<const trace::HeapSnapshot> folded = replay.snapshots();
        const std::vector<Nanos> times =
            request_.wants_history ? steps_of(file, from, to, folded) : std::vector<Nanos>();
        for (size_t step = 0; step < times.size(); step++) {
            if (!folded.empty() && times[step] < replay.folded_until()) {
                const auto later =
                    std::ranges::upper_bound(folded, times[step], {}, &trace::HeapSnapshot::time);
                add_to_histories(*std::prev(later), step);
                continue;
            }
            replay.run_until(times[step]);
            add_to_histories(trace::HeapSnapshot::of(replay.ledger(), times[step]), step);
        }
        replay.run_until(to);

        add_entries(file, replay.ledger().accounts(), facts);
        profile_.unmatched_releases += paths.interval == 0 ? replay.ledger().unmatched_releases() : 0;
        profile_.peak_time = file.trace_time(replay.peak_time());
        for (uint64_t offset : replay.damage()) trace_.note_damage(&file - trace_.files.data(), offset);
    }

    void add_entries(const trace::TraceFile& file, std::span<const HeapLedger::Account> accounts,
                     const std::vector<PathFacts>& facts) {
        for (size_t number = 0; number < accounts.size(); number++) {
            const HeapLedger::Account& account = accounts[number];
            if (!account.is_chosen) continue;
            const PathFacts& path = facts[account.path < facts.size() ? account.path : 0];
            const auto process = file.process_ids.find(account.process);
            HeapEntry entry{
                path.node, process != file.process_ids.end() ? std::optional(process->second) : std::nullopt,
                account.pool, number < history_of_.size() ? history_of_[number] : HeapEntry::kNoHistory,
                account.sums};
            if (path.is_lasting || path.is_starting_up || path.ends_in_loader) {
                profile_.kept_by_runtime += entry.sums.leaked;
                entry.sums.left += std::exchange(entry.sums.leaked, {});
            }
            profile_.has_exit |= !entry.sums.leaked.is_zero();
            profile_.total.add(entry.sums);
            profile_.peak_by_pool[static_cast<size_t>(entry.pool)] += entry.sums.at_peak.bytes;
            profile_.entries.push_back(entry);
        }
    }

    const Selection& selection_;
    const trace::Trace& trace_;
    const Filter& filter_;
    const HeapRequest& request_;
    HeapProfile profile_;
    std::vector<uint32_t> history_of_;  // by account, of the file that is being added
    std::map<std::string, uint32_t> files_{{"", 0}};
    std::map<std::tuple<NameId, uint32_t, uint32_t>, uint32_t> frames_;
};

bool is_about(const trace::Gap& gap, std::string_view words) {
    return gap.what.find(words) != std::string::npos;
}

// Each file has such a gap if its first program could not take the runtime.
bool was_only_sampled(const trace::Trace& trace) {
    return std::cmp_greater_equal(
        std::ranges::count_if(trace.gaps, [](const trace::Gap& gap) { return is_about(gap, kOnlySampled); }),
        trace.files.size());
}

bool has_heap_blocks(const trace::Trace& trace) {
    return std::ranges::any_of(trace.files,
                               [](const trace::TraceFile& file) { return !file.heap_blocks.empty(); });
}

}  // namespace

bool has_heap(const trace::Trace& trace) { return has_heap_blocks(trace) && !was_only_sampled(trace); }

bool has_unhooked_programs(const trace::Trace& trace) {
    return std::ranges::any_of(trace.gaps, [](const trace::Gap& gap) {
        return is_about(gap, kOnlySampled) || is_about(gap, kUntraced);
    });
}

HeapProfile build_heap_profile(const Selection& selection, const HeapRequest& request) {
    const Filter& filter = selection.filter();
    if (!has_heap_blocks(selection.trace()))
        throw Error("{} has no allocations; record it with `luge record --heap`",
                    selection.trace().path.string());
    if (was_only_sampled(selection.trace()))
        throw Error(
            "{} knows nothing of the heap, since Luge could not be loaded into the program to hook its "
            "allocator; link it dynamically with glibc",
            selection.trace().path.string());
    if (!filter.where.empty() || filter.min_duration > 0 || filter.kinds)
        throw UsageError(
            "--where, --min-duration and --kinds choose calls, and cannot choose allocations; use --under");
    return Builder(selection, request).build();
}

}  // namespace luge::analysis
