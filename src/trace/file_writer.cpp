#include "trace/file_writer.h"

#include <fcntl.h>

#include <algorithm>

#include "support/error.h"
#include "trace/block.h"
#include "trace/varint.h"

namespace luge::trace {
namespace {

// Also bounds the names that one damaged block takes with it.
constexpr size_t kDescriptionBlockBytes = 256 << 10;

}  // namespace

FileWriter::FileWriter(const std::filesystem::path& path, const Recording& recording)
    : path_(path), file_(File::open(path, O_WRONLY | O_CREAT | O_EXCL)) {
    const FileHeader header;
    append(bytes_of(&header));
    write(recording);
    flush();
}

FileWriter::FileWriter(const std::filesystem::path& path, uint64_t size)
    : path_(path), file_(File::open(path, O_WRONLY | O_APPEND)), bytes_written_(size) {
    std::filesystem::resize_file(path, size);
}

void FileWriter::write(const Description& description) {
    std::lock_guard lock(mutex_);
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
    append(blocks);
}

void FileWriter::flush() { write_blocks({}); }

void FileWriter::finish(Nanos end) {
    std::string block;
    append_block(block, {.type = BlockType::kEnd, .from = end, .to = end}, {});
    write_blocks(block);
}

File FileWriter::continue_in(File file) {
    std::lock_guard lock(mutex_);
    bytes_written_ = file.size();
    return std::exchange(file_, std::move(file));
}

uint64_t FileWriter::bytes_written() const {
    std::lock_guard lock(mutex_);
    return bytes_written_;
}

std::optional<std::string> FileWriter::failure() const {
    std::lock_guard lock(mutex_);
    return failure_;
}

// These are compressed under the lock, so that no events can overtake the names that they use.
void FileWriter::append_descriptions() {
    if (descriptions_.empty()) return;
    std::string block;
    append_block(block, {.type = BlockType::kDescriptions}, {{descriptions_}});
    descriptions_.clear();
    append(block);
}

void FileWriter::append(std::string_view bytes) {
    if (failure_) return;
    if (file_.write(bytes)) {
        bytes_written_ += bytes.size();
    } else {
        failure_ = fmt::format("cannot write {}: {}", path_.string(), errno_text());
    }
}

}  // namespace luge::trace
