#include "recorder/kernel/sampler.h"

#include <elf.h>
#include <sys/auxv.h>

#include <algorithm>

#include "binary/debug_files.h"
#include "recorder/attach/live_process.h"

namespace luge::recorder {
namespace {

using binary::FrameRegisters;

constexpr size_t kMostFrames = 512;
// The DWARF number of each sampled register.
constexpr std::array<size_t, kSampledRegisters> kRegisterNumbers = {0, 3, 2,  1,  4,  5,  6,  7, 16,
                                                                    8, 9, 10, 11, 12, 13, 14, 15};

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

struct SampleHead {
    uint64_t abi;
    std::array<uint64_t, kSampledRegisters> registers;
    uint64_t stack_size;  // followed by that many bytes, and then by how many of them are real
};

// Every process has the same one, and its section headers come last.
binary::ElfFile own_vdso() {
    const auto* start = reinterpret_cast<const uint8_t*>(getauxval(AT_SYSINFO_EHDR));
    if (start == nullptr) throw Error("there is no vDSO");
    const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(start);
    return {"[vdso]", {start, start + header.e_shoff + size_t{header.e_shnum} * header.e_shentsize}};
}

}  // namespace

void Sampler::take_running(int pid) {
    const LiveProcess process(pid);
    for (const recorder::Region& region : process.regions()) {
        if (region.is_code) spaces_[pid][region.start] = {region.end, region.offset, open(region.path)};
    }
    further_threads_[pid] = std::max<size_t>(live_threads(pid).size(), 1) - 1;
}

void Sampler::take(const PerfRecord& record, trace::Nanos time, const TracedProcess& process) {
    if (record.type == PERF_RECORD_SAMPLE) return add_sample(record, time, process);
    if (record.type == PERF_RECORD_MMAP) return add_region(record);
    if (record.type == PERF_RECORD_COMM && (record.flags & PERF_RECORD_MISC_COMM_EXEC) != 0)
        spaces_[record.pid].clear();
    std::string_view body = record.body;
    const auto task = take_head<TaskHead>(body);
    if (task && record.type == PERF_RECORD_FORK) {
        if (task->pid == task->parent_pid)
            further_threads_[task->pid]++;
        else
            spaces_[task->pid] = spaces_[task->parent_pid];
    } else if (task && record.type == PERF_RECORD_EXIT) {
        end_thread(task->tid);
        if (further_threads_[task->pid]-- > 0) return;
        further_threads_.erase(task->pid);
        spaces_.erase(task->pid);
    }
}

void Sampler::add_region(const PerfRecord& record) {
    std::string_view body = record.body;
    const auto head = take_head<MappedHead>(body);
    if (!head) return;
    AddressSpace& space = spaces_[head->pid];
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

SampledFile* Sampler::open(const std::string& path) try {
    if (path != "[vdso]" && (!path.starts_with('/') || path.starts_with("//"))) return nullptr;
    binary::ElfFile file = path == "[vdso]" ? own_vdso() : binary::ElfFile(path);
    std::unique_ptr<SampledFile>& known = files_[file.identity()];
    if (!known)
        known = std::make_unique<SampledFile>(std::move(file), std::filesystem::path(path).filename());
    return known.get();
} catch (const Error&) {
    return nullptr;
}

void Sampler::add_sample(const PerfRecord& record, trace::Nanos time, const TracedProcess& process) {
    std::string_view body = record.body;
    const auto head = take_head<SampleHead>(body);
    if (!head || head->abi != PERF_SAMPLE_REGS_ABI_64 || head->stack_size > body.size()) return;
    std::string_view after_stack = body.substr(head->stack_size);
    body = body.substr(0, std::min(head->stack_size, take_head<uint64_t>(after_stack).value_or(0)));
    FrameRegisters frame;
    for (size_t index = 0; index < kSampledRegisters; index++)
        frame.values[kRegisterNumbers[index]] = head->registers[index];
    const binary::StackCopy stack{frame.values[FrameRegisters::kStackPointer],
                                  {reinterpret_cast<const uint8_t*>(body.data()), body.size()}};
    if (!leave_stub(frame, process)) return;
    const std::vector<trace::NameId> names = unwind(spaces_[record.pid], frame, stack);
    if (names.empty()) return;

    const trace::ProcessId owner = process.description.id;
    if (const auto known = threads_.find(record.tid);
        known != threads_.end() && known->second.process != owner)
        end_thread(record.tid);
    auto thread = threads_.find(record.tid);
    if (thread == threads_.end()) {
        const trace::Track track{
            .process = owner, .type = trace::Track::Type::kSamples, .tid = record.tid, .name = "samples"};
        thread = threads_.emplace(record.tid, Thread{owner, {context_, track}}).first;
    }
    thread->second.track.add(names, time - period_ns_, time);
    samples_++;
}

// Puts a thread that runs displaced instructions where it would be without Luge. Returns false if it runs a
// probe.
bool Sampler::leave_stub(FrameRegisters& frame, const TracedProcess& process) const {
    uint64_t& address = frame.values[FrameRegisters::kAddress];
    for (size_t index = process.stubs.size(); index-- > 0;) {
        const channel::StubsPlaced& stubs = process.stubs[index];
        const LoadedModule* module = context_.functions.module(stubs.module);
        if (module == nullptr || module->unwind_rows.empty()) continue;
        const auto island =
            std::ranges::lower_bound(module->islands, address - stubs.bias, {}, &channel::Island::address);
        if (island != module->islands.end() && island->address == address - stubs.bias) {
            address = stubs.bias + island->origin;
            return true;
        }
        if (address - stubs.address >= module->stubs_size) continue;
        const auto after = std::ranges::upper_bound(module->unwind_rows, address - stubs.address, {},
                                                    &channel::UnwindRow::stub_offset);
        if (after == module->unwind_rows.begin()) return false;
        address = stubs.bias + after[-1].address;
        return after[-1].stack_depth == 0;
    }
    return true;
}

// Returns the names outermost first, or none for a thread that runs Luge's own code.
std::vector<trace::NameId> Sampler::unwind(const AddressSpace& space, FrameRegisters frame,
                                           const binary::StackCopy& stack) {
    std::vector<trace::NameId> names;
    for (const SampledFile* checked = nullptr; names.size() < kMostFrames;) {
        const uint64_t place = frame.address_within();
        const auto after = space.upper_bound(place);
        const Region* region = after != space.begin() && place < std::prev(after)->second.end
                                   ? &std::prev(after)->second
                                   : nullptr;
        SampledFile* file = region != nullptr ? region->file : nullptr;
        const std::optional<uint64_t> address =
            file != nullptr ? file->address_of(place - std::prev(after)->first + region->offset)
                            : std::nullopt;
        if (!address || (std::exchange(checked, file) != file && !file->is_intact())) {
            names.push_back(context_.functions.own_name(
                {.kind = trace::Kind::kSample, .text = "(unknown code)", .group = "unknown"}));
            break;
        }
        if (file->is_runtime()) return {};
        if (const trace::Module* module = file->has_module() ? nullptr : modules_.find(file->identity()))
            file->set_module(*module);
        std::ranges::reverse_copy(file->names_at(*address, context_.functions), std::back_inserter(names));
        const std::optional<FrameRegisters> caller = file->rules().caller_of(frame, *address, stack);
        if (!caller) break;
        frame = *caller;
    }
    std::ranges::reverse(names);
    return names;
}

void Sampler::end_thread(int tid) {
    if (auto thread = threads_.extract(tid)) thread.mapped().track.end();
}

void Sampler::flush() {
    for (auto& [tid, thread] : threads_) thread.track.flush();
}

}  // namespace luge::recorder
