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
    add_all(pid, spaces_[pid], LiveProcess(pid).regions());
    spaces_[pid].threads = std::max<size_t>(live_threads(pid).size(), 1);
} catch (const Error&) {
    forget(pid);  // it has ended
}

void CodeRegions::add_all(int pid, Space& space, const std::vector<Region>& regions) {
    for (const Region& region : regions)
        if (region.is_code) space.by_start[region.start] = {region.end, region.offset, open(pid, region)};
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
    space[head->address] = {
        end, head->offset,
        open(head->pid,
             {.start = head->address, .end = end, .path = std::string(body.substr(0, body.find('\0')))})};
}

const std::string* CodeRegions::dump_of(int pid) const {
    const auto found = dumps_.find(pid);
    return found != dumps_.end() ? &found->second : nullptr;
}

// Some programs copy their code to huge pages, at the same address. The file's other parts stay mapped, and
// tell where its code was.
void CodeRegions::find_moved_text(int pid, uint64_t start, Mapped& mapped) try {
    std::set<std::string> tried;
    for (const Region& region : read_regions(live_folder(pid))) {
        constexpr uint64_t kLargestModule = uint64_t{4} << 30;
        const uint64_t distance = std::max(region.start, start) - std::min(region.start, start);
        SampledFile* file =
            distance < kLargestModule && tried.insert(region.path).second ? open(pid, region) : nullptr;
        if (const std::optional<uint64_t> offset =
                file != nullptr ? file->offset_of_code(region.offset, start - region.start) : std::nullopt) {
            mapped = {mapped.end, *offset, file};
            return;
        }
    }
} catch (const Error&) {  // it has ended
}

SampledFile* CodeRegions::open(int pid, const Region& region) {
    if (region.path != "[vdso]" &&
        (!region.path.starts_with('/') || region.path.starts_with("//") || region.path.starts_with("/dev/")))
        return nullptr;
    if (region.path.ends_with(".dump") && region.path.find("/jit-") != std::string::npos) {
        dumps_[pid] = region.path;
        return nullptr;
    }
    const std::string path =
        region.is_deleted() ? path_of_deleted(fmt::format("/proc/{}", pid), region).string() : region.path;
    const auto [opened, is_new] = opened_.try_emplace(path, nullptr);
    if (!is_new) return opened->second;
    if (const auto known = files_.find(binary::identity_of(path));
        path != "[vdso]" && known != files_.end() && known->first.inode != 0)
        return opened->second = known->second.get();
    try {
        binary::ElfFile file = path == "[vdso]" ? own_vdso() : binary::ElfFile(path);
        std::unique_ptr<SampledFile>& known = files_[file.identity()];
        if (!known)
            known = std::make_unique<SampledFile>(
                std::move(file),
                region.path.substr(0,
                                   region.path.size() - (region.is_deleted() ? Region::kDeleted.size() : 0)));
        return opened->second = known.get();
    } catch (const Error&) {
        return nullptr;
    }
}

CodeRegions::Code CodeRegions::find(const StackSample& sample, uint64_t address) {
    Space& space = (sample.regions ? listed_ : spaces_)[sample.pid];
    if (space.listing != sample.regions) {
        space = {.listing = sample.regions};
        add_all(sample.pid, space, *sample.regions);
    }
    const auto after = space.by_start.upper_bound(address);
    if (after == space.by_start.begin()) return {};
    auto& [start, mapped] = *std::prev(after);
    if (address >= mapped.end) return {};
    if (mapped.file == nullptr && std::exchange(mapped.may_be_moved, false))
        find_moved_text(sample.pid, start, mapped);
    if (mapped.file == nullptr) return {.is_anonymous = true};
    const std::optional<uint64_t> in_file = mapped.file->address_of(address - start + mapped.offset);
    return in_file ? Code{mapped.file, *in_file} : Code{};
}

}  // namespace luge::recorder
