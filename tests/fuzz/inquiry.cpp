#include "fuzz/inquiry.h"

#include <cstring>

#include "trace/block.h"
#include "trace/folder.h"
#include "trace/scratch_trace.h"

namespace luge::fuzz {
namespace {

using trace::BlockHeader;
using trace::bytes_of;

struct OpenBlock {
    std::string header;
    std::vector<std::string> columns;
};

// Up to the first that is damaged.
std::vector<OpenBlock> open_blocks(std::string_view file) {
    std::vector<OpenBlock> blocks;
    for (size_t offset = sizeof(trace::FileHeader); offset + sizeof(BlockHeader) <= file.size();) {
        OpenBlock block{std::string(file.substr(offset, sizeof(BlockHeader)))};
        BlockHeader header;
        std::memcpy(&header, block.header.data(), sizeof header);
        const std::string_view payload = file.substr(offset + sizeof header, header.size);
        try {
            std::string storage;
            for (size_t index = 0; index < trace::count_columns(payload); index++)
                block.columns.emplace_back(trace::unpack_column(payload, index, storage));
        } catch (const std::exception&) {
            break;
        }
        blocks.push_back(std::move(block));
        offset += sizeof header + header.size;
    }
    return blocks;
}

// Keeps the version of the original file, if that is whole enough to have one.
std::string sealed(std::string_view original, const std::vector<OpenBlock>& blocks) {
    const trace::FileHeader newest;
    std::string file(original.size() >= sizeof newest ? original.substr(0, sizeof newest)
                                                      : bytes_of(&newest));
    for (const OpenBlock& block : blocks) {
        std::string payload;
        for (const std::string& column : block.columns) {
            const auto size = static_cast<uint32_t>(column.size());
            const trace::ColumnHeader uncompressed{size, size};
            payload.append(bytes_of(&uncompressed)).append(column);
        }
        BlockHeader header;
        std::memcpy(&header, block.header.data(), std::min(sizeof header, block.header.size()));
        header.sync = trace::kSyncMarker;
        header.size = payload.size();
        header.checksum = trace::checksum(payload);
        header.header_checksum = trace::header_checksum(header);
        file.append(bytes_of(&header)).append(payload);
    }
    return file;
}

}  // namespace

Inquiry Inquiry::about(const std::filesystem::path& trace_folder) {
    Inquiry inquiry;
    for (const std::filesystem::path& path : trace::trace_files(trace_folder)) {
        const std::string file = testing::read_bytes(path);
        inquiry.files.push_back(sealed(file, open_blocks(file)));
    }
    return inquiry;
}

Inquiry Inquiry::unpack(std::string_view bytes) {
    if (bytes.empty()) return {};
    Inquiry inquiry{static_cast<uint8_t>(bytes.front())};
    for (bytes.remove_prefix(1); !bytes.empty(); bytes.remove_prefix(inquiry.files.back().size()))
        inquiry.files.emplace_back(bytes.substr(0, bytes.find(bytes_of(&trace::kMagic), 1)));
    return inquiry;
}

std::string Inquiry::pack() const {
    std::string bytes(1, static_cast<char>(question));
    for (const std::string& file : files) bytes += file;
    return bytes;
}

void Inquiry::mutate(std::mt19937& random, const std::function<void(std::string&)>& mutate_bytes) {
    const auto one_in = [&](unsigned times) { return random() % times == 0; };
    const auto any_of = [&](auto& all) -> auto& { return all[random() % all.size()]; };
    if (files.empty() || one_in(8)) {
        question = random();
        return;
    }
    std::string& file = any_of(files);
    std::vector<OpenBlock> blocks = open_blocks(file);
    if (blocks.empty() || one_in(20)) return mutate_bytes(file);
    OpenBlock& block = any_of(blocks);
    if (one_in(20))
        block = OpenBlock(any_of(blocks));
    else
        mutate_bytes(block.columns.empty() || one_in(6) ? block.header : any_of(block.columns));
    file = sealed(file, blocks);
}

}  // namespace luge::fuzz
