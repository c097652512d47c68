// What one file of a trace holds, found by reading its block headers and its descriptions.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/file.h"
#include "trace/layout.h"
#include "trace/model.h"

namespace luge::trace {

struct StoredBlock {
    BlockHeader header;
    uint64_t offset = 0;  // of the header
};

struct FileIndex {
    uint64_t size = 0;
    bool recognised = false;       // it has Luge's file header, or at least one sound block
    std::optional<Nanos> end;      // from the closing block
    std::vector<uint64_t> damage;  // the offset of each range of bytes that could not be read

    std::optional<Recording> recording;
    std::optional<Channel> channel;
    std::optional<Window> window;
    std::map<ModuleId, Module> modules;
    std::map<NameId, Name> names;
    std::map<ProcessId, Process> processes;
    std::map<TrackId, Track> tracks;
    std::map<StackId, Fiber> fibers;
    std::vector<Gap> gaps;
    std::vector<StoredBlock> blocks;  // of events, call ends, counts and sums
    // A running flight recorder keeps replacing its file, so the offsets hold only for the one that was
    // opened.
    std::shared_ptr<const File> held;
};

// Throws an Error if the file cannot be opened or is of a newer version. Damage is only noted.
FileIndex index_file(const std::filesystem::path& path);
// Indexes only the first `size` bytes of an open file. `path` is for messages.
FileIndex index_file(const File& file, uint64_t size, const std::filesystem::path& path);

// Reads a block's columns into `storage` and checks them. Throws DamagedBlock.
std::string_view read_payload(const File& file, const StoredBlock& block, std::string& storage);

}  // namespace luge::trace
