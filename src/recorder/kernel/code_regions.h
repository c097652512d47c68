// Which file has the code at an address of a sampled process.
#pragma once

#include <map>
#include <memory>

#include "recorder/base/live_process.h"
#include "recorder/kernel/perf_rings.h"
#include "recorder/kernel/sampled_file.h"

namespace luge::recorder {

class CodeRegions {
public:
    // Reads a process's present mappings, since the kernel reports only later ones.
    void take_running(int pid);
    // Follows the kernel's records of mappings, execs, forks and exits, which must come in order of time.
    void take(const PerfRecord& record);
    void forget(int pid) {
        spaces_.erase(pid);
        listed_.erase(pid);
        dumps_.erase(pid);
    }
    // Forgets which file each path names, since that may change.
    void end_round() { opened_.clear(); }

    struct Code {
        SampledFile* file = nullptr;  // null for code that was made at run time
        uint64_t address = 0;         // in the file
        bool is_anonymous = false;    // it has no file, but it is code
    };
    // Uses the sample's own list of regions if it has one, and otherwise the kernel's records.
    Code find(const StackSample& sample, uint64_t address);
    // The path of the jitdump file that the process has mapped, or null.
    const std::string* dump_of(int pid) const;

private:
    struct Mapped {
        uint64_t end;
        uint64_t offset;
        SampledFile* file;
        bool may_be_moved = true;  // for one without a file, until find_moved_text() has looked
    };
    struct Space {
        std::map<uint64_t, Mapped> by_start;
        size_t threads = 1;
        std::shared_ptr<const std::vector<Region>> listing;
    };

    void add_mapping(const PerfRecord& record);
    void add_all(int pid, Space& space, const std::vector<Region>& regions);
    SampledFile* open(int pid, const Region& region);
    void find_moved_text(int pid, uint64_t start, Mapped& mapped);

    // By pid: from the kernel's records, and from the latest sample's list.
    std::map<int, Space> spaces_;
    std::map<int, Space> listed_;
    std::map<binary::FileIdentity, std::unique_ptr<SampledFile>> files_;
    std::map<std::string, SampledFile*> opened_;
    std::map<int, std::string> dumps_;
};

}  // namespace luge::recorder
