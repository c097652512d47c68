#include "recorder/attach/hidden_contexts.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <csignal>

#include "recorder/attach/live_modules.h"
#include "recorder/ptrace/x86_64/thread_state.h"

namespace luge::recorder {
namespace {

constexpr uint64_t kPageSize = 4096;
constexpr uint64_t kPagesAtOnce = 256;
constexpr uint64_t kLargestStack = 16 << 20;
// Only a sanitizer's shadow is larger, and even to list its pages would take minutes.
constexpr uint64_t kLargestHeap = uint64_t{256} << 30;
// The C library handles the first two real-time signals for itself.
constexpr uint64_t kLibrarysSignals = signal_bit(__SIGRTMIN) | signal_bit(__SIGRTMIN + 1);
// Bits of /proc/PID/pagemap.
constexpr uint64_t kPresent = uint64_t{1} << 63, kSwapped = uint64_t{1} << 62;

// Most of a stack, and of what a program has merely reserved, has never been touched.
std::vector<std::pair<uint64_t, uint64_t>> used_parts(const File& page_map, const Region& region,
                                                      uint64_t use) {
    constexpr uint64_t kEntriesAtOnce = 16384;
    std::vector<std::pair<uint64_t, uint64_t>> parts;
    for (uint64_t page = region.start; page < region.end;) {
        std::vector<uint64_t> entries(std::min(kEntriesAtOnce, (region.end - page) / kPageSize), use);
        page_map.read_at(page / kPageSize * sizeof(uint64_t),
                         {reinterpret_cast<char*>(entries.data()), entries.size() * sizeof(uint64_t)});
        for (uint64_t entry : entries) {
            const uint64_t start = std::exchange(page, page + kPageSize);
            if ((entry & use) == 0) continue;
            if (parts.empty() || parts.back().second != start ||
                start - parts.back().first >= kPagesAtOnce * kPageSize)
                parts.emplace_back(start, page);
            parts.back().second = page;
        }
    }
    return parts;
}

File page_map_of(const LiveProcess& process) {
    return File(open((process.folder() / "pagemap").c_str(), O_RDONLY | O_CLOEXEC));
}

// A device's memory must not even be read.
bool may_hold_stacks(const Region& region) {
    return (region.protection & PROT_WRITE) != 0 && !region.is_shared &&
           region.end - region.start <= kLargestHeap &&
           (!region.path.starts_with("/dev/") || region.path.starts_with("/dev/zero"));
}

std::vector<uint64_t> contexts_in(const LiveProcess& process, const std::vector<Region>& regions,
                                  uint64_t start, uint64_t end) {
    // A context may reach into the next part.
    const std::string bytes = process.read_bytes(start, end - start + sizeof(ucontext_t));
    std::vector<uint64_t> slots =
        copied_contexts({start, {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}});
    std::erase_if(slots, [&](uint64_t slot) {
        const Region* code = slot < end ? region_at(regions, process.read<uint64_t>(slot)) : nullptr;
        return code == nullptr || !code->is_code;
    });
    return slots;
}

// Every signal leaves its context behind on a thread's own stack. Only a fiber's stack among the local
// variables could have a live one there that is not above the stack pointer.
Region part_to_search(const LiveProcess& process, Region region, bool has_fibers) {
    if (!may_hold_stacks(region) || (!has_fibers && region.path == "[stack]")) region.end = region.start;
    // Stacks without guards lie side by side, and other memory may adjoin them.
    while (!has_fibers && region.end > region.start) {
        const uint64_t bottom = bottom_of_stack_below(process, region.end);
        if (bottom == 0) break;
        region.end = std::max(region.start, bottom / kPageSize * kPageSize);
    }
    return region;
}

// Fibers have run on since the survey. So the pause is for all that could be one stack, and in a larger
// region for what lies near a context that was seen there.
std::vector<Region> surroundings(const Region& region, const std::vector<uint64_t>& seen) {
    if (region.end - region.start <= kLargestStack) return {region};
    std::vector<Region> parts;
    for (auto slot = std::ranges::lower_bound(seen, region.start); slot != seen.end() && *slot < region.end;
         ++slot) {
        const uint64_t page = *slot / kPageSize * kPageSize;
        const uint64_t start = page - std::min(page - region.start, kLargestStack);
        if (parts.empty() || parts.back().end < start) parts.push_back({.start = start});
        parts.back().end = std::min(page + kLargestStack, region.end);
    }
    return parts;
}

bool makes_fibers(const LiveModule& module) {
    return module.file &&
           std::ranges::any_of(module.file->dynamic_symbols(), [](const binary::Symbol& symbol) {
               return !symbol.defined && symbol.name == "makecontext";
           });
}

}  // namespace

bool handles_timer_signal(int pid) {
    const uint64_t handled = status_bits(pid, "SigCgt");
    auto is_handled = [&](int signal) { return (handled & signal_bit(signal)) != 0; };
    return std::ranges::any_of(std::array{SIGALRM, SIGVTALRM, SIGPROF, SIGURG}, is_handled) ||
           handled >> (SIGRTMIN - 1) != 0;
}

// The survey brings no page back from swap.
HiddenContexts::HiddenContexts(const LiveProcess& process, bool has_fibers,
                               const std::function<void()>& meanwhile) {
    if ((status_bits(process.pid(), "SigCgt") & ~kLibrarysSignals) == 0) return;
    has_fibers_ = has_fibers || std::ranges::any_of(LiveModules(process).all(), makes_fibers);
    const File page_map = page_map_of(process);
    const std::vector<Region> regions = process.regions();
    uint64_t bytes = 0;
    for (const Region& region : regions) {
        for (const auto& [start, end] :
             used_parts(page_map, part_to_search(process, region, has_fibers_), kPresent)) {
            for (uint64_t slot : contexts_in(process, regions, start, end))
                if (!was_on_alternate_stack(process, slot) && !is_of_rendezvous(process, slot))
                    seen_.push_back(slot);
            if ((bytes += end - start) < kPagesAtOnce * kPageSize) continue;
            bytes = 0;
            if (meanwhile) meanwhile();
        }
    }
}

std::vector<uint64_t> HiddenContexts::find(const LiveProcess& process,
                                           const std::vector<Region>& regions) const {
    if (!are_likely()) return {};
    const File page_map = page_map_of(process);
    std::vector<uint64_t> slots;
    for (const Region& region : regions) {
        for (const Region& near : surroundings(part_to_search(process, region, has_fibers_), seen_))
            for (const auto& [start, end] : used_parts(page_map, near, kPresent | kSwapped))
                std::ranges::copy(contexts_in(process, regions, start, end), std::back_inserter(slots));
    }
    return slots;
}

}  // namespace luge::recorder
