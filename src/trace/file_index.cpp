#include "trace/file_index.h"

#include <fcntl.h>

#include "support/error.h"
#include "trace/block.h"
#include "trace/descriptions.h"
#include "trace/inferred_meaning.h"
#include "trace/varint.h"

namespace luge::trace {
namespace {

template <typename T>
bool read_object(const File& file, uint64_t offset, T& object) {
    return file.read_at(offset, {reinterpret_cast<char*>(&object), sizeof object}) == sizeof object;
}

// The offset of the first sound header from `offset` on, or else the size of the file.
uint64_t find_block(const File& file, uint64_t offset, uint64_t file_size) {
    constexpr size_t kChunk = 64 << 10;
    const std::string_view marker(kSyncMarker.data(), kSyncMarker.size());
    std::string buffer(kChunk + marker.size() - 1, '\0');
    for (; offset < file_size; offset += kChunk) {
        const std::string_view chunk(buffer.data(), file.read_at(offset, buffer));
        for (size_t at = chunk.find(marker); at != std::string_view::npos; at = chunk.find(marker, at + 1)) {
            BlockHeader header;
            if (read_object(file, offset + at, header) && is_sound(header)) return offset + at;
        }
    }
    return file_size;
}

struct Keep {
    FileIndex& index;

    void operator()(Recording& recording) { index.recording = std::move(recording); }
    void operator()(Channel& channel) { index.channel = std::move(channel); }
    void operator()(Window& window) { index.window = std::move(window); }
    void operator()(Module& module) { index.modules[module.id] = std::move(module); }
    void operator()(Process& process) { index.processes[process.id] = std::move(process); }
    void operator()(Track& track) { index.tracks[track.id] = std::move(track); }
    void operator()(Fiber& fiber) { index.fibers[fiber.id] = fiber; }
    void operator()(Gap& gap) {
        // A gap may be written again, once it is known how many events it lost.
        if (gap.lost_events > 0) {
            std::erase_if(index.gaps, [&](const Gap& known) {
                return known.lost_events == 0 && known.time == gap.time && known.what == gap.what;
            });
        }
        index.gaps.push_back(std::move(gap));
    }
    void operator()(Name& name) {
        if (name.id >= kMaxNames) throw DamagedBlock("a name's id is out of range");
        index.names[name.id] = std::move(name);
    }
};

void take_descriptions(const File& file, const StoredBlock& block, FileIndex& index) {
    try {
        std::string payload;
        std::string column;
        read_descriptions(unpack_column(read_payload(file, block, payload), 0, column),
                          [&](Description&& description) { std::visit(Keep{index}, description); });
    } catch (const DamagedBlock&) {
        index.damage.push_back(block.offset);
    }
}

void take_block(const File& file, const StoredBlock& block, FileIndex& index) {
    index.recognised = true;
    switch (block.header.type) {
        case BlockType::kDescriptions:
            take_descriptions(file, block, index);
            break;
        case BlockType::kEvents:
        case BlockType::kCallEnds:
        case BlockType::kCounts:
        case BlockType::kSums:
        case BlockType::kHeapEvents:
        case BlockType::kHeapPaths:
        case BlockType::kHeapState:
            index.blocks.push_back(block);
            break;
        case BlockType::kEnd:
            index.end = block.header.to;
            break;
    }
}

// Returns the format's version, or nothing if the header is damaged.
std::optional<uint32_t> check_file_header(const File& file, const std::filesystem::path& path,
                                          FileIndex& index) {
    FileHeader header;
    index.recognised = read_object(file, 0, header) && header.magic == kMagic;
    if (!index.recognised || header.inverted_version != ~header.version) {
        index.damage.push_back(0);
        return std::nullopt;
    }
    if (header.version > kFormatVersion) {
        throw Error(
            "{} is in version {} of the trace format, and this Luge reads up to version {}: "
            "read it with a newer Luge",
            path.string(), header.version, kFormatVersion);
    }
    return header.version;
}

}  // namespace

FileIndex index_file(const std::filesystem::path& path) {
    auto file = std::make_shared<const File>(File::open(path, O_RDONLY));
    FileIndex index = index_file(*file, file->size(), path);
    std::error_code ignored;
    if (index.window && index.channel && std::filesystem::exists(index.channel->path, ignored))
        index.held = std::move(file);
    return index;
}

FileIndex index_file(const File& file, uint64_t size, const std::filesystem::path& path) {
    FileIndex index;
    index.size = size;
    const std::optional<uint32_t> version = check_file_header(file, path, index);

    // If bytes are missing from a block, the next one starts before its supposed end. So the search after
    // damage starts just behind the last sound header.
    uint64_t search_from = 0;
    for (uint64_t offset = sizeof(FileHeader); offset + sizeof(BlockHeader) <= index.size;) {
        StoredBlock block{.offset = offset};
        if (!read_object(file, offset, block.header) || !is_sound(block.header)) {
            index.damage.push_back(offset);
            offset = find_block(file, search_from, index.size);
            search_from = offset + 1;
            continue;
        }
        search_from = offset + sizeof(BlockHeader);
        offset = search_from + block.header.size;
        if (offset <= index.size) {
            take_block(file, block, index);
        } else {
            // The usual end of a file that was cut or is growing, unless more blocks follow.
            offset = find_block(file, search_from, index.size);
            if (offset < index.size) index.damage.push_back(block.offset);
        }
    }
    // Version 1 stored no meanings, and a file with a damaged header may be of that version.
    if (version.value_or(1) == 1) {
        for (auto& [id, name] : index.names)
            if (name.meaning == Meaning::kNone) infer_meaning(name);
    }
    return index;
}

std::string_view read_payload(const File& file, const StoredBlock& block, std::string& storage) {
    const size_t size = block.header.size;
    if (storage.size() < size) storage.resize(size);
    const std::string_view payload(storage.data(), size);
    if (file.read_at(block.offset + sizeof(BlockHeader), {storage.data(), size}) != size ||
        checksum(payload) != block.header.checksum) {
        throw DamagedBlock("a block's checksum is wrong");
    }
    return payload;
}

}  // namespace luge::trace
