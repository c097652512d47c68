#include "trace/file_writer.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "support/error.h"
#include "support/units.h"
#include "trace/block.h"
#include "trace/folder.h"
#include "trace/varint.h"

namespace luge::trace {
namespace {

// Also bounds the names that one damaged block takes with it.
constexpr size_t kDescriptionBlockBytes = 256 << 10;

constexpr uint64_t kLeastReserve = 4 << 10;
constexpr uint64_t kLargestReserve = 1 << 20;
constexpr uint64_t kClosingBytes = 512;  // for the Gap and the closing block
constexpr size_t kProcessesInABlock = 16;

std::string description_block(std::string_view descriptions) {
    std::string block;
    append_block(block, {.type = BlockType::kDescriptions}, {{descriptions}});
    return block;
}

std::string gap_block(const Gap& gap) {
    std::string description;
    append_description(description, gap);
    return description_block(description);
}

uint64_t counted_calls(const BlockHeader& header, std::string_view payload) {
    std::string storage;
    VarintReader column(unpack_column(payload, 0, storage));
    uint64_t calls = 0;
    for (uint32_t item = 0; item < header.items; item++) {
        column.read();
        calls += column.read();
    }
    return calls;
}

BlockHeader first_header(std::string_view blocks) {
    BlockHeader header;
    std::memcpy(&header, blocks.data(), std::min(sizeof header, blocks.size()));
    return header;
}

// What a run of blocks holds. A counted call is one event.
struct Contents {
    uint64_t events = 0;
    std::optional<TrackId> track;  // of its timed events
};

Contents contents_of(std::string_view blocks) {
    Contents contents;
    while (blocks.size() >= sizeof(BlockHeader)) {
        const BlockHeader header = first_header(blocks);
        const std::string_view payload = blocks.substr(sizeof header, header.size);
        blocks.remove_prefix(sizeof header + payload.size());
        if (header.type == BlockType::kCounts) contents.events += counted_calls(header, payload);
        if (header.type == BlockType::kHeapEvents) contents.events += header.items;
        if (header.type != BlockType::kEvents) continue;
        contents.events += header.items;
        contents.track = header.track;
    }
    return contents;
}

}  // namespace

FileWriter::FileWriter(const std::filesystem::path& path, const Recording& recording)
    : path_(path), file_(open_own_file(path, O_WRONLY | O_APPEND | O_CREAT | O_EXCL)) {
    reserve_ = std::clamp(room_.largest_size() / 4, kLeastReserve, kLargestReserve);
    const FileHeader header;
    if (!append(bytes_of(&header), 0)) {
        reserve_ = 0;
        note_failure();
    }
    write(recording);
    flush();
}

FileWriter::FileWriter(const std::filesystem::path& path, uint64_t size)
    : path_(path), file_(File::open(path, O_WRONLY | O_APPEND)), bytes_written_(size) {
    std::filesystem::resize_file(path, size);
}

void FileWriter::write(const Description& description) {
    std::lock_guard lock(mutex_);
    if (const auto* process = std::get_if<Process>(&description); process != nullptr && failure_)
        held_processes_[process->id] = *process;
    else
        append_description(descriptions_, description);
    if (descriptions_.size() >= kDescriptionBlockBytes) append_descriptions();
}

void FileWriter::write_counts(TrackId track, Nanos from, Nanos to, std::span<const Count> counts) {
    if (counts.empty()) return;
    std::string column;
    for (const Count& count : counts) {
        append_varint(column, count.name);
        append_varint(column, count.calls);
    }
    std::string block;
    append_block(block,
                 {.type = BlockType::kCounts,
                  .track = track,
                  .from = std::min(from, to),
                  .to = to,
                  .items = static_cast<uint32_t>(counts.size())},
                 {{column}});
    write_blocks(block);
}

void FileWriter::write_blocks(std::string_view blocks) {
    std::lock_guard lock(mutex_);
    append_descriptions();
    if (blocks.empty() || (discards_events_ && first_header(blocks).type != BlockType::kHeapPaths)) return;
    if (!failure_ && append(blocks, reserve_)) {
        latest_ = std::max(latest_, first_header(blocks).to);
    } else {
        note_failure();
        drop(blocks);
    }
}

void FileWriter::flush() { write_blocks({}); }

void FileWriter::finish(Nanos end) {
    std::string block;
    append_block(block, {.type = BlockType::kEnd, .from = end, .to = end}, {});
    std::lock_guard lock(mutex_);
    append_descriptions();
    if (failure_) spend_reserve();
    if (!append(block, 0)) note_failure();
    room_.cut(bytes_written_);
}

File FileWriter::continue_in(File file) {
    std::lock_guard lock(mutex_);
    bytes_written_ = file.size();
    room_.forget();
    return std::exchange(file_, std::move(file));
}

uint64_t FileWriter::bytes_written() const {
    std::lock_guard lock(mutex_);
    return bytes_written_;
}

std::optional<std::string> FileWriter::failure() const {
    std::lock_guard lock(mutex_);
    if (loss_.lost_events == 0) return failure_;
    return fmt::format("{}; {} lost from {} on", failure_.value_or(""),
                       format_count(loss_.lost_events, "event"), format_duration(loss_.time));
}

// Descriptions are compressed under the lock, so that no events can overtake the names that they use.
void FileWriter::append_descriptions() {
    if (descriptions_.empty()) return;
    const std::string block = description_block(std::exchange(descriptions_, {}));
    if (!failure_ && append(block, reserve_)) return;
    note_failure();
    append(block, reserve_ / 2);
}

// Writes nothing unless `spare` bytes of room are left afterwards.
bool FileWriter::append(std::string_view bytes, uint64_t spare) {
    if ((failure_ && reserve_ == 0) || !room_.claim(bytes_written_ + bytes.size() + spare)) return false;
    if (!file_.write(bytes)) {
        const int cause = errno;
        room_.cut(bytes_written_);
        errno = cause;
        return false;
    }
    bytes_written_ += bytes.size();
    return true;
}

// A failure is final: whatever room appears later is left to the program.
void FileWriter::note_failure() {
    if (failure_) return;
    const std::string cause = errno_text();
    failure_ = fmt::format("cannot write {}: {}", path_.string(), cause);
    loss_ = {.what = fmt::format("the trace could not grow ({}), so later events were dropped", cause),
             .time = latest_,
             .cuts_recording = true};
    // The Gap is written at once, in case the recorder is killed, and again at the end with the number.
    append(gap_block(loss_), 0);
}

// A track's newest block shows how it ended, so that one is held back for the end.
void FileWriter::drop(std::string_view blocks) {
    const Contents contents = contents_of(blocks);
    loss_.lost_events += contents.events;
    if (!contents.track) return;
    if (auto older = held_blocks_.extract(*contents.track)) held_bytes_ -= older.mapped().size();
    if (held_bytes_ + blocks.size() > reserve_) return;
    held_blocks_[*contents.track] = blocks;
    held_bytes_ += blocks.size();
}

void FileWriter::spend_reserve() {
    for (auto next = held_processes_.begin(); next != held_processes_.end();) {
        std::string descriptions;
        for (size_t count = 0; count < kProcessesInABlock && next != held_processes_.end(); count++, next++)
            append_description(descriptions, next->second);
        append(description_block(descriptions), kClosingBytes);
    }
    for (const auto& [track, blocks] : held_blocks_)
        if (append(blocks, kClosingBytes)) loss_.lost_events -= contents_of(blocks).events;
    // Without the number, a closing block would claim that nothing was lost.
    if (loss_.lost_events > 0 && !append(gap_block(loss_), 0)) reserve_ = 0;
}

}  // namespace luge::trace
