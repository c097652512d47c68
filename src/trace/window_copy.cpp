#include "trace/window_copy.h"

#include <algorithm>
#include <set>

#include "support/error.h"
#include "trace/fiber_ends.h"
#include "trace/heap/cut.h"
#include "trace/open_calls.h"
#include "trace/window_choice.h"

namespace luge::trace {
namespace {

namespace fs = std::filesystem;

constexpr size_t kChunkBytes = 256 << 10;
// No block says which fibers and gaps it needs, so the newest stay.
constexpr size_t kMostFibers = 4096;
constexpr size_t kMostGaps = 64;
// Upper bounds: for the window's description and the closing block, for a track's entry in that description,
// for the blocks that end a track's open calls as a rule, and for a fiber.
constexpr uint64_t kClosingBytes = 1024;
constexpr uint64_t kOverwrittenBytes = 20;
constexpr uint64_t kOpenCallsBytes = 512;
constexpr uint64_t kFiberBytes = 16;
constexpr uint64_t kLeastFiberEndsBytes = 512;  // as a rule enough for those that one cut adds

uint64_t stored_size(const StoredBlock& block) { return sizeof(BlockHeader) + block.header.size; }

bool belong_together(const BlockHeader& call_ends, const BlockHeader& next) {
    return next.type == BlockType::kEvents && next.track == call_ends.track && next.to == call_ends.to;
}

uint64_t described_size(const Description& description) {
    std::string bytes;
    append_description(bytes, description);
    return bytes.size();
}

// Folds the oldest gaps into one, which still counts what they lost.
void shorten(std::vector<Gap>& gaps) {
    if (gaps.size() <= kMostGaps) return;
    Gap folded{.what = "more was missing before this, and the notes on it were overwritten"};
    // What was left out on request is no defect, and must not turn into one.
    const auto first = std::ranges::stable_partition(gaps, &Gap::is_chosen).begin();
    if (static_cast<size_t>(gaps.end() - first) <= kMostGaps) return;
    const auto kept = gaps.end() - kMostGaps;
    for (auto gap = first; gap != kept; ++gap) {
        folded.time = std::max(folded.time, gap->time);
        folded.lost_events += gap->lost_events;
        folded.cuts_recording |= gap->cuts_recording;
    }
    gaps.insert(gaps.erase(first, kept), folded);
}

class Copy {
public:
    Copy(const FilePrefix& source, const fs::path& path, bool is_snapshot, std::optional<SlowCall> slow_call)
        : source_(source),
          index_(index_file(*source.file, source.bytes, path)),
          window_(index_.window.value_or(Window())),
          reader_(*source.file, index_),
          ends_open_calls_(is_snapshot && !index_.end),
          writer_(path, index_.recording.value_or(Recording())) {
        if (!index_.recording || !index_.damage.empty()) throw Error("the recording's file is damaged");
        window_.slow_call = std::move(slow_call);
        window_.cuts++;
        shorten_lists(index_);
    }

    void complete_names(const Trace::NameFinder& find_name) {
        for (auto& [id, name] : index_.names) {
            const auto module = name.module ? index_.modules.find(*name.module) : index_.modules.end();
            if (module != index_.modules.end()) find_name(module->second, name);
        }
    }

    Window write() {
        if (index_.channel && !index_.end && !ends_open_calls_) writer_.write(*index_.channel);
        for (const auto& [id, module] : index_.modules) writer_.write(module);
        for (const auto& [id, name] : index_.names) writer_.write(name);
        writer_.flush();

        gather_tracks();
        cut_heap(*source_.file, index_, window_.duration > 0 ? window_start() : -kMaxTime,
                 window_.bytes > 0 ? std::optional(window_.bytes / kWindowOverHeapEvents) : std::nullopt,
                 writer_);
        gather_processes();
        const auto [kept, fiber_ends] = choose_with_fiber_ends();
        write_descriptions(kept);
        if (!fiber_ends.empty()) writer_.write_blocks(fiber_ends);
        write_blocks(kept);
        if (ends_open_calls_) end_live_tracks(kept);
        if (index_.end || ends_open_calls_) writer_.finish(index_.end.value_or(latest_));
        writer_.flush();
        if (std::optional<std::string> failure = writer_.failure()) throw Error("{}", *failure);
        return window_;
    }

private:
    // What a piece of a history stands for.
    struct Blocks {
        const StoredBlock* main;
        const StoredBlock* call_ends;
    };
    // What a history stands for.
    struct Owner {
        const Track* track;  // null for a process that has none
        ProcessId process;
        std::vector<Blocks> blocks;
    };

    void gather_tracks() {
        std::map<TrackId, size_t> places;
        for (const auto& [id, track] : index_.tracks) {
            places[id] = owners_.size();
            owners_.push_back({&track, track.process});
        }
        const StoredBlock* call_ends = nullptr;  // call ends lie just before their events, if they have any
        for (const StoredBlock& block : index_.blocks) {
            if (is_about_heap(block.header.type)) continue;
            latest_ = std::max(latest_, block.header.to);
            if (call_ends != nullptr && !belong_together(call_ends->header, block.header))
                lone_call_ends_.push_back(std::exchange(call_ends, nullptr));
            if (block.header.type == BlockType::kCallEnds) {
                call_ends = &block;
            } else if (auto place = places.find(block.header.track); place != places.end()) {
                owners_[place->second].blocks.push_back({&block, std::exchange(call_ends, nullptr)});
            }
        }
        if (call_ends != nullptr) lone_call_ends_.push_back(call_ends);
        for (Owner& owner : owners_) histories_.push_back(history_of(owner));
        keep_last_moments();
    }

    // When every thread has ended, the window ends there too, however long the process takes to go. The
    // thread that ended it keeps its open calls, even if they alone are more than the window.
    void keep_last_moments() {
        std::optional<size_t> last;
        auto rank = [&](size_t place) {
            const auto process = index_.processes.find(owners_[place].process);
            const bool is_first = process != index_.processes.end() &&
                                  process->second.pid == index_.processes.begin()->second.pid;
            return std::pair(is_first && process->second.end.tid == owners_[place].track->tid,
                             histories_[place].alive_until);
        };
        Nanos end = -kMaxTime;
        for (size_t place = 0; place < owners_.size(); place++) {
            if (owners_[place].track->type != Track::Type::kThread) continue;
            if (histories_[place].live) return;
            end = std::max(end, histories_[place].alive_until);
            if (!histories_[place].pieces.empty() && (!last || rank(place) > rank(*last))) last = place;
        }
        if (!last) return;
        window_end_ = std::min(window_end_, end);
        History& history = histories_[*last];
        if (!history.wanted) history.wanted = {history.pieces[0].to, history.pieces[0].to};
    }

    History history_of(Owner& owner) const {
        const Track& track = *owner.track;
        History history{.description_bytes = described_size(track) + kOverwrittenBytes,
                        .live = !track.ended,
                        .alive_until = track.ended.value_or(latest_)};
        if (history.live && ends_open_calls_) history.description_bytes += kOpenCallsBytes;
        if (const std::optional<SlowCall>& call = window_.slow_call; call && call->track == track.id)
            history.wanted = {call->end - call->duration, call->end};

        // A thread may add only counts for days, and those must not push out its last calls.
        std::ranges::reverse(owner.blocks);
        auto last_calls = std::ranges::find_if(
            owner.blocks, [](const Blocks& blocks) { return blocks.main->header.calls > 0; });
        if (last_calls != owner.blocks.end()) ++last_calls;
        history.latest_events =
            std::stable_partition(owner.blocks.begin(), last_calls, has_events) - owner.blocks.begin();
        for (const auto [main, call_ends] : owner.blocks) {
            history.pieces.push_back(
                {stored_size(*main) + (call_ends != nullptr ? stored_size(*call_ends) : 0), main->header.to});
        }
        return history;
    }

    static bool has_events(const Blocks& blocks) { return blocks.main->header.type == BlockType::kEvents; }

    // A process stays while one of its tracks does, so the track that lived longest pays for it.
    void gather_processes() {
        std::map<ProcessId, size_t> payers;
        auto life = [&](size_t place) {
            return std::pair(histories_[place].live, histories_[place].alive_until);
        };
        for (size_t place = 0; place < owners_.size(); place++) {
            size_t& payer = payers.try_emplace(owners_[place].process, place).first->second;
            if (life(place) >= life(payer)) payer = place;
        }
        const std::set<ProcessId> launched = launched_programs(index_);
        for (const auto& [id, process] : index_.processes) {
            const bool live = process.end.how == ProcessEnd::How::kRunning || launched.contains(id);
            if (auto payer = payers.find(id); payer != payers.end() && !live) {
                histories_[payer->second].description_bytes += described_size(process);
                continue;
            }
            owners_.push_back({nullptr, id});
            histories_.push_back({.description_bytes = described_size(process),
                                  .live = live,
                                  .alive_until = process.end.time.value_or(process.start)});
        }
    }

    // How much room those ends need shows only after the choice, which may then have to be made again.
    std::pair<std::vector<Kept>, std::string> choose_with_fiber_ends() {
        if (index_.fibers.empty()) return {choose(0), ""};
        uint64_t room = kLeastFiberEndsBytes;
        for (const StoredBlock* block : lone_call_ends_) room += stored_size(*block);
        for (;;) {
            std::vector<Kept> kept = choose(room);
            std::string ends = fiber_ends_for(kept);
            if (ends.size() <= room || room >= window_.bytes / 2) return {std::move(kept), std::move(ends)};
            room = ends.size() + ends.size() / 2;
        }
    }

    std::string fiber_ends_for(std::span<const Kept> kept) {
        std::vector<const StoredBlock*> dropped = lone_call_ends_;
        std::vector<const StoredBlock*> staying;
        for (size_t place = 0; place < owners_.size(); place++) {
            const Owner& owner = owners_[place];
            if (owner.track == nullptr || owner.track->type != Track::Type::kThread) continue;
            const size_t count = kept[place].value_or(0);
            for (const Blocks& blocks : std::span(owner.blocks).first(count))
                if (has_events(blocks)) staying.push_back(blocks.main);
            for (const Blocks& blocks : std::span(owner.blocks).subspan(count))
                if (blocks.call_ends != nullptr) dropped.push_back(blocks.call_ends);
        }
        return needed_fiber_ends(reader_, dropped, staying);
    }

    Nanos window_start() const {
        return (window_.slow_call ? window_.slow_call->end : window_end_) - window_.duration;
    }

    // `set_aside` is the part of a size window that is needed for something else.
    std::vector<Kept> choose(uint64_t set_aside) const {
        if (window_.bytes == 0)
            return choose_by_time(histories_, window_.duration > 0 ? window_start() : -kMaxTime);
        uint64_t taken =
            set_aside + writer_.bytes_written() + kClosingBytes + index_.fibers.size() * kFiberBytes;
        for (const Gap& gap : index_.gaps) taken += described_size(gap);
        // However many names there are, events get half the window.
        return choose_by_size(histories_, window_.bytes - std::min(taken, window_.bytes / 2));
    }

    void write_descriptions(std::span<const Kept> kept) {
        std::map<TrackId, Nanos> overwritten;
        for (const Overwritten& part : std::exchange(window_.overwritten, {}))
            overwritten[part.track] = part.until;
        std::set<ProcessId> processes;
        for (size_t place = 0; place < owners_.size(); place++) {
            const Owner& owner = owners_[place];
            for (const Blocks& dropped : std::span(owner.blocks).subspan(kept[place].value_or(0))) {
                Nanos& until = overwritten[owner.track->id];
                until = std::max(until, dropped.main->header.to);
                if (!owner.track->is_background()) window_.overwritten_calls += dropped.main->header.calls;
            }
            if (!kept[place]) {
                window_.dropped_tracks += owner.track != nullptr && !owner.track->is_background() ? 1 : 0;
                window_.dropped_until = std::max(window_.dropped_until, histories_[place].alive_until);
                continue;
            }
            processes.insert(owner.process);
            if (owner.track == nullptr) continue;
            writer_.write(*owner.track);
            if (auto part = overwritten.find(owner.track->id); part != overwritten.end())
                window_.overwritten.push_back({part->first, part->second});
        }
        write_processes(processes);
        if (index_.window) writer_.write(window_);
    }

    void write_processes(const std::set<ProcessId>& kept) {
        for (const auto& [id, process] : index_.processes) {
            if (kept.contains(id))
                writer_.write(process);
            else
                window_.dropped_processes++;
        }
        for (const auto& [id, fiber] : index_.fibers) {
            if (kept.contains(fiber.process)) writer_.write(fiber);
        }
        for (Gap& gap : index_.gaps) {
            if (gap.process && !kept.contains(*gap.process)) gap.process.reset();
            writer_.write(gap);
        }
    }

    void write_blocks(std::span<const Kept> kept) {
        std::vector<const StoredBlock*> blocks;
        for (size_t place = 0; place < owners_.size(); place++) {
            for (const auto [main, call_ends] :
                 std::span(owners_[place].blocks).first(kept[place].value_or(0))) {
                blocks.push_back(main);
                if (call_ends != nullptr) blocks.push_back(call_ends);
            }
        }
        copy_blocks(*source_.file, std::move(blocks), writer_);
    }

    void end_live_tracks(std::span<const Kept> kept) {
        const uint32_t clock_step_ns = index_.recording.value_or(Recording()).clock_step_ns;
        for (size_t place = 0; place < owners_.size(); place++) {
            const std::vector<Blocks>& blocks = owners_[place].blocks;
            if (histories_[place].live && kept[place].value_or(0) > 0 && has_events(blocks.front()))
                end_open_calls(reader_, *blocks.front().main, source_.time, clock_step_ns, writer_);
        }
    }

    const FilePrefix& source_;
    FileIndex index_;
    Window window_;
    StoredReader reader_;
    const bool ends_open_calls_;
    FileWriter writer_;
    Nanos latest_ = source_.time;
    Nanos window_end_ = source_.time;
    // owners_[i] is what histories_[i] stands for.
    std::vector<Owner> owners_;
    std::vector<History> histories_;
    std::vector<const StoredBlock*> lone_call_ends_;  // which earlier cuts have saved; see fiber_ends.h
};

}  // namespace

Window copy_window(const FilePrefix& source, const fs::path& path) {
    return Copy(source, path, false, std::nullopt).write();
}

void save_snapshot(const FilePrefix& source, const fs::path& path, const std::optional<SlowCall>& slow_call,
                   const Trace::NameFinder& find_name) {
    const fs::path partial = partial_path(path);
    try {
        Copy copy(source, partial, true, slow_call);
        if (find_name) copy.complete_names(find_name);
        copy.write();
        if (rename(partial.c_str(), path.c_str()) != 0)
            throw Error("cannot write {}: {}", path.string(), errno_text());
    } catch (...) {
        std::error_code ignored;
        fs::remove(partial, ignored);
        throw;
    }
}

void shorten_lists(FileIndex& index) {
    shorten(index.gaps);
    while (index.fibers.size() > kMostFibers) index.fibers.erase(index.fibers.begin());
}

std::set<ProcessId> launched_programs(const FileIndex& index) {
    if (index.processes.empty()) return {};
    const Process& first = index.processes.begin()->second;
    const Process* latest = &first;
    for (const auto& [id, process] : index.processes) {
        if (process.pid == first.pid && process.parent_pid == first.parent_pid) latest = &process;
    }
    return {first.id, latest->id};
}

void copy_blocks(const File& source, std::vector<const StoredBlock*> blocks, FileWriter& writer) {
    std::ranges::sort(blocks, {}, &StoredBlock::offset);
    std::string chunk;
    for (auto next = blocks.begin(); next != blocks.end();) {
        const uint64_t offset = (*next)->offset;
        uint64_t size = 0;
        while (next != blocks.end() && (*next)->offset == offset + size && size < kChunkBytes)
            size += stored_size(**next++);
        if (chunk.size() < size) chunk.resize(size);
        if (source.read_at(offset, {chunk.data(), size}) != size)
            throw Error("cannot read the recording's file");
        writer.write_blocks({chunk.data(), size});
    }
}

fs::path partial_path(fs::path file) { return file.replace_extension(kPartialSuffix); }

}  // namespace luge::trace
