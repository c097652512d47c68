#include "recorder/kernel/code_regions.h"

#include <elf.h>
#include <sys/auxv.h>

#include "recorder/base/packing.h"
#include "support/error.h"

namespace luge::recorder {
namespace {

struct MappedHead {
    int32_t pid;
    int32_t tid;
    uint64_t address;
    uint64_t size;
    uint64_t offset;
};

struct TaskHead {
    int32_t pid;
    int32_t parent_pid;
    int32_t tid;
    int32_t parent_tid;
};

// Every process has the same vDSO, and its section headers come last.
binary::ElfFile own_vdso() {
    const auto* start = reinterpret_cast<const uint8_t*>(getauxval(AT_SYSINFO_EHDR));
    if (start == nullptr) throw Error("there is no vDSO");
    const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(start);
    return {"[vdso]", {start, start + header.e_shoff + size_t{header.e_shnum} * header.e_shentsize}};
}

}  // namespace

void CodeRegions::take_running(int pid) try {
    add_all(spaces_[pid], LiveProcess(pid).regions());
    spaces_[pid].threads = std::max<size_t>(live_threads(pid).size(), 1);
} catch (const Error&) {
    forget(pid);  // it has ended
}

void CodeRegions::add_all(Space& space, const std::vector<Region>& regions) {
    for (const Region& region : regions)
        if (region.is_code) space.by_start[region.start] = {region.end, region.offset, open(region.path)};
}

void CodeRegions::take(const PerfRecord& record) {
    if (record.type == PERF_RECORD_MMAP) return add_mapping(record);
    if (record.type == PERF_RECORD_COMM && (record.flags & PERF_RECORD_MISC_COMM_EXEC) != 0)
        spaces_[record.pid] = {};
    std::string_view body = record.body;
    const auto task = take_head<TaskHead>(body);
    if (task && record.type == PERF_RECORD_FORK) {
        if (task->pid == task->parent_pid)
            spaces_[task->pid].threads++;
        else
            spaces_[task->pid] = {spaces_[task->parent_pid].by_start};
    } else if (task && record.type == PERF_RECORD_EXIT && --spaces_[task->pid].threads == 0) {
        spaces_.erase(task->pid);
    }
}

void CodeRegions::add_mapping(const PerfRecord& record) {
    std::string_view body = record.body;
    const auto head = take_head<MappedHead>(body);
    if (!head) return;
    std::map<uint64_t, Mapped>& space = spaces_[head->pid].by_start;
    const uint64_t end = head->address + head->size;
    // What lies beyond the new region stays, as when some pages of a module change their protection.
    if (const auto after = space.lower_bound(end);
        after != space.begin() && std::prev(after)->second.end > end) {
        const auto& [start, cut] = *std::prev(after);
        space[end] = {cut.end, cut.offset + (end - start), cut.file};
    }
    space.erase(space.lower_bound(head->address), space.lower_bound(end));
    space[head->address] = {end, head->offset, open(std::string(body.substr(0, body.find('\0'))))};
}

SampledFile* CodeRegions::open(const std::string& path) {
    if (path != "[vdso]" && (!path.starts_with('/') || path.starts_with("//"))) return nullptr;
    const auto [opened, is_new] = opened_.try_emplace(path, nullptr);
    if (!is_new) return opened->second;
    if (const auto known = files_.find(binary::identity_of(path));
        path != "[vdso]" && known != files_.end() && known->first.inode != 0)
        return opened->second = known->second.get();
    try {
        binary::ElfFile file = path == "[vdso]" ? own_vdso() : binary::ElfFile(path);
        std::unique_ptr<SampledFile>& known = files_[file.identity()];
        if (!known) known = std::make_unique<SampledFile>(std::move(file), path);
        return opened->second = known.get();
    } catch (const Error&) {
        return nullptr;
    }
}

CodeRegions::Code CodeRegions::find(const StackSample& sample, uint64_t address) {
    Space& space = (sample.regions ? listed_ : spaces_)[sample.pid];
    if (space.listing != sample.regions) {
        space = {.listing = sample.regions};
        add_all(space, *sample.regions);
    }
    const auto after = space.by_start.upper_bound(address);
    if (after == space.by_start.begin()) return {};
    const auto& [start, mapped] = *std::prev(after);
    if (address >= mapped.end || mapped.file == nullptr) return {};
    const std::optional<uint64_t> in_file = mapped.file->address_of(address - start + mapped.offset);
    return in_file ? Code{mapped.file, *in_file} : Code{};
}

}  // namespace luge::recorder
