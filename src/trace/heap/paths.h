// The call paths of a file's allocations, and the blocks that define them.
#pragma once

#include <optional>

#include "trace/file_index.h"
#include "trace/heap/events.h"

namespace luge::trace {

using SiteId = uint32_t;

struct HeapPath {
    PathId parent = 0;
    SiteId site = 0;
};

// A function, and the place in it that makes a call.
struct SiteFrame {
    NameId name = 0;
    uint32_t file = 0;  // of HeapPaths::files, or 0
    uint32_t line = 0;
};

// One call instruction.
struct Site {
    std::optional<ModuleId> module;
    uint32_t address = 0;  // of its last byte, in the module's file
    // Its function, and then those that were inlined there. A site gets them some time after its id.
    std::vector<SiteFrame> frames;
};

struct HeapPaths {
    uint32_t interval = 0;      // the mean bytes between two sampled blocks, or 0 if all were recorded
    Nanos settled = -kMaxTime;  // the file has all heap events from before this time
    // Element 0 of each stands for none, or for one that was lost.
    std::vector<HeapPath> paths{1};
    std::vector<Site> sites{1};
    std::vector<std::string> files{1};

    // How much has been written.
    struct Extent {
        size_t paths = 1;
        size_t sites = 1;
        size_t named_sites = 1;
        size_t files = 1;

        bool operator==(const Extent&) const = default;
    };
    Extent extent() const;

    // Appends a block with what lies between the two.
    void append(std::string& out, const Extent& from, const Extent& to) const;
    // Takes in the blocks that define paths, and returns the offsets of the damaged ones.
    std::vector<uint64_t> read(const File& file, std::span<const StoredBlock> blocks);

private:
    void read_block(const BlockHeader& header, std::string_view payload, uint64_t most_lost);
};

}  // namespace luge::trace
