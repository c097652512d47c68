#include "trace/heap/paths.h"

#include <algorithm>

#include "trace/block.h"
#include "trace/varint.h"

namespace luge::trace {
namespace {

constexpr uint64_t kMostInlined = 4096;
// Bounds the ids that damage can have taken, so that a wrong one allocates little.
constexpr uint64_t kMostLostIds = 1 << 24;

// A column starts with the id of its first element. Calls `read_one` for each element.
template <typename Element>
void read_list(std::string_view bytes, std::vector<Element>& list, uint64_t most_lost, auto read_one) {
    VarintReader column(bytes);
    if (bytes.empty()) return;
    for (uint64_t id = column.read(list.size() + most_lost); column.remaining() > 0; id++) {
        if (id == 0 || id >= UINT32_MAX) throw DamagedBlock("an id is out of range");
        if (id >= list.size()) list.resize(id + 1);
        read_one(column, id);
    }
}

std::string write_list(size_t first, size_t end, auto write_one) {
    std::string column;
    if (first < end) append_varint(column, first);
    for (size_t id = first; id < end; id++) write_one(column, id);
    return column;
}

}  // namespace

HeapPaths::Extent HeapPaths::extent() const {
    size_t named = sites.size();
    while (named > 1 && sites[named - 1].frames.empty()) named--;
    return {paths.size(), sites.size(), named, files.size()};
}

void HeapPaths::append(std::string& out, const Extent& from, const Extent& to) const {
    const std::string new_paths = write_list(from.paths, to.paths, [&](std::string& column, size_t id) {
        append_varint(column, id - paths[id].parent);
        append_varint(column, paths[id].site);
    });
    const std::string new_sites = write_list(from.sites, to.sites, [&](std::string& column, size_t id) {
        append_varint(column, sites[id].module ? uint64_t{*sites[id].module} + 1 : 0);
        append_varint(column, sites[id].address);
    });
    const std::string frames =
        write_list(from.named_sites, to.named_sites, [&](std::string& column, size_t id) {
            append_varint(column, sites[id].frames.size());
            for (const SiteFrame& frame : sites[id].frames)
                for (uint32_t number : {frame.name, frame.file, frame.line}) append_varint(column, number);
        });
    const std::string new_files = write_list(from.files, to.files, [&](std::string& column, size_t id) {
        append_varint(column, files[id].size());
        column += files[id];
    });
    const Nanos time = std::max<Nanos>(settled, 0);
    append_block(out, {.type = BlockType::kHeapPaths, .from = time, .to = time, .calls = interval},
                 {{new_paths}, {new_sites}, {frames}, {new_files}});
}

void HeapPaths::read_block(const BlockHeader& header, std::string_view payload, uint64_t most_lost) {
    std::string storage;
    read_list(unpack_column(payload, 0, storage), paths, most_lost, [&](VarintReader& column, uint64_t id) {
        const uint64_t distance = column.read(id);
        if (distance == 0) throw DamagedBlock("a path is its own parent");
        paths[id] = {static_cast<PathId>(id - distance), static_cast<SiteId>(column.read(UINT32_MAX))};
    });
    read_list(unpack_column(payload, 1, storage), sites, most_lost, [&](VarintReader& column, uint64_t id) {
        if (const uint64_t module = column.read(UINT32_MAX); module != 0) sites[id].module = module - 1;
        sites[id].address = column.read(UINT32_MAX);
    });
    read_list(unpack_column(payload, 2, storage), sites, most_lost, [&](VarintReader& column, uint64_t id) {
        sites[id].frames.resize(column.read(std::min<uint64_t>(kMostInlined, column.remaining())));
        for (SiteFrame& frame : sites[id].frames)
            for (uint32_t* number : {&frame.name, &frame.file, &frame.line})
                *number = column.read(UINT32_MAX);
    });
    read_list(unpack_column(payload, 3, storage), files, most_lost,
              [&](VarintReader& column, uint64_t id) { files[id] = column.read_bytes(); });
    settled = std::max(settled, header.to);
}

std::vector<uint64_t> HeapPaths::read(const File& file, std::span<const StoredBlock> blocks) {
    std::vector<uint64_t> damage;
    std::string storage;
    for (const StoredBlock& block : blocks) {
        if (block.header.type != BlockType::kHeapPaths) continue;
        interval = block.header.calls;
        try {
            const size_t known = std::max({paths.size(), sites.size(), files.size()});
            const uint64_t most = std::min(kMostLostIds, block.offset);
            read_block(block.header, read_payload(file, block, storage), known < kMostLostIds ? most : 0);
        } catch (const DamagedBlock&) {
            damage.push_back(block.offset);
        }
    }
    for (HeapPath& path : paths)
        if (path.site >= sites.size()) path.site = 0;
    for (Site& site : sites)
        for (SiteFrame& frame : site.frames)
            if (frame.file >= files.size()) frame.file = 0;
    return damage;
}

}  // namespace luge::trace
