#include "trace/index_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "trace/block.h"

namespace luge::trace {

namespace fs = std::filesystem;

// Names are numbered anew when debug files tell more of them.
IndexFile::IndexFile(const Trace& trace, std::string_view name, std::string_view edition)
    : trace_(trace), name_(name) {
    std::string facts = fmt::format("{} {} {}", edition, trace.names.size(), trace.tracks.size());
    for (const TraceFile& file : trace.files)
        facts += fmt::format(" {} {} {}", file.size, file.start,
                             checksum(bytes_of(file.names.data(), file.names.size())));
    std::string headers;
    for (const Block& block : trace.event_blocks) headers += bytes_of(&block.header);
    append_block(identity_, {.items = checksum(facts), .calls = checksum(headers)}, {});
}

std::optional<std::vector<std::string>> IndexFile::load() const {
    const fs::path path = trace_.path / (name_ + std::string(kIndexSuffix));
    const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    std::string first(identity_.size(), 0);
    if (!file || file.read_at(0, first) != first.size() || first != identity_) return std::nullopt;

    std::vector<std::string> blocks;
    const uint64_t size = file.size();
    for (uint64_t offset = first.size(); offset < size; offset += blocks.back().size()) {
        BlockHeader header;
        if (file.read_at(offset, {reinterpret_cast<char*>(&header), sizeof header}) != sizeof header ||
            !is_sound(header) || header.size > size - offset)
            return std::nullopt;
        std::string& block = blocks.emplace_back(sizeof header + header.size, 0);
        file.read_at(offset, block);
        if (checksum(std::string_view(block).substr(sizeof header)) != header.checksum) return std::nullopt;
    }
    return blocks;
}

void IndexFile::save(std::span<const std::string_view> blocks) const {
    uint64_t room = 0;
    for (const TraceFile& file : trace_.files) room += file.size / 2;
    uint64_t size = identity_.size();
    for (std::string_view block : blocks) size += block.size();
    // Damage comes to light as blocks are read, and would go unmentioned the next time.
    if (!trace_.complete() || size > std::min(room, file_size_limit())) return;

    std::string draft = trace_.path / fmt::format("{}-XXXXXX{}", name_, kIndexSuffix);
    const File file(mkostemps(draft.data(), kIndexSuffix.size(), O_CLOEXEC));
    if (!file) return;
    std::error_code error;
    // Whoever may read the trace may read its index.
    fs::permissions(draft, fs::status(trace_.files[0].path, error).permissions(), error);
    const bool is_written = file.write(identity_) && std::ranges::all_of(blocks, [&](std::string_view block) {
                                return file.write(block);
                            });
    if (is_written) fs::rename(draft, trace_.path / (name_ + std::string(kIndexSuffix)), error);
    fs::remove(draft, error);
}

}  // namespace luge::trace
