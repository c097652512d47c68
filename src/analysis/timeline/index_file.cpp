// The file is a block that identifies the trace, and then the block of each node.
#include "analysis/timeline/index_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "trace/block.h"
#include "trace/varint.h"

namespace luge::analysis::timeline {
namespace {

namespace fs = std::filesystem;

// Raise this with any change to the trees or their encoding.
constexpr int kIndexVersion = 1;
// A trace of fewer leaves is indexed before the page has loaded.
constexpr size_t kLeastLeaves = 64;

fs::path path_of(const trace::Trace& trace) {
    return trace.path / fmt::format("view{}", trace::kIndexSuffix);
}

// Names are numbered anew when debug files tell more of them.
std::string identity_block(const trace::Trace& trace) {
    std::string facts = fmt::format("{} {} {}", kIndexVersion, trace.names.size(), trace.tracks.size());
    for (const trace::TraceFile& file : trace.files)
        facts += fmt::format(" {} {} {}", file.size, file.start,
                             trace::checksum(trace::bytes_of(file.names.data(), file.names.size())));
    std::string headers;
    for (const trace::Block& block : trace.event_blocks) headers += trace::bytes_of(&block.header);
    std::string block;
    trace::append_block(block, {.items = trace::checksum(facts), .calls = trace::checksum(headers)}, {});
    return block;
}

}  // namespace

bool load_index(Index& index) {
    const File file(open(path_of(index.trace()).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file) return false;
    const std::string identity = identity_block(index.trace());
    std::string first(identity.size(), 0);
    if (file.read_at(0, first) != first.size() || first != identity) return false;

    std::vector<std::string> blocks;
    const uint64_t size = file.size();
    for (uint64_t offset = first.size(); offset < size; offset += blocks.back().size()) {
        trace::BlockHeader header;
        if (file.read_at(offset, {reinterpret_cast<char*>(&header), sizeof header}) != sizeof header ||
            !trace::is_sound(header) || header.size > size - offset)
            return false;
        std::string& block = blocks.emplace_back(sizeof header + header.size, 0);
        file.read_at(offset, block);
        if (trace::checksum(std::string_view(block).substr(sizeof header)) != header.checksum) return false;
    }
    try {
        index.adopt(std::move(blocks));
        return true;
    } catch (const trace::DamagedBlock&) {
        return false;
    }
}

void save_index(const Index& index) {
    const trace::Trace& trace = index.trace();
    uint64_t room = 0;
    for (const trace::TraceFile& file : trace.files) room += file.size / 2;
    const std::string identity = identity_block(trace);
    uint64_t size = identity.size();
    for (const Node& node : index.nodes()) size += node.block.size();
    // Damage comes to light as blocks are read, and would go unmentioned the next time.
    if (index.leaves().size() < kLeastLeaves || !trace.complete() || size > std::min(room, file_size_limit()))
        return;

    std::string draft = trace.path / fmt::format("view-XXXXXX{}", trace::kIndexSuffix);
    const File file(mkostemps(draft.data(), trace::kIndexSuffix.size(), O_CLOEXEC));
    if (!file) return;
    std::error_code error;
    // Whoever may read the trace may read its index.
    fs::permissions(draft, fs::status(trace.files[0].path, error).permissions(), error);
    const bool is_written = file.write(identity) && std::ranges::all_of(index.nodes(), [&](const Node& node) {
                                return file.write(node.block);
                            });
    if (is_written) fs::rename(draft, path_of(trace), error);
    fs::remove(draft, error);
}

}  // namespace luge::analysis::timeline
