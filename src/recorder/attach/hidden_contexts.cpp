#include "recorder/attach/hidden_contexts.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <csignal>

#include "recorder/ptrace/x86_64/thread_state.h"

namespace luge::recorder {
namespace {

constexpr uint64_t kPageSize = 4096;
constexpr uint64_t kPagesAtOnce = 4096;

bool imports_any(const std::vector<binary::Symbol>& symbols, std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(symbols, [&](const binary::Symbol& symbol) {
        return !symbol.defined && std::ranges::count(names, symbol.name) > 0;
    });
}

// Most of a stack, and of what a program has merely reserved, has never been touched.
std::vector<std::pair<uint64_t, uint64_t>> used_parts(const File& page_map, const Region& region) {
    constexpr uint64_t kPresentOrSwapped = uint64_t{3} << 62;
    std::vector<std::pair<uint64_t, uint64_t>> parts;
    for (uint64_t page = region.start; page < region.end;) {
        std::vector<uint64_t> entries(std::min(kPagesAtOnce, (region.end - page) / kPageSize),
                                      kPresentOrSwapped);
        page_map.read_at(page / kPageSize * sizeof(uint64_t),
                         {reinterpret_cast<char*>(entries.data()), entries.size() * sizeof(uint64_t)});
        for (uint64_t entry : entries) {
            const uint64_t start = std::exchange(page, page + kPageSize);
            if ((entry & kPresentOrSwapped) == 0) continue;
            if (parts.empty() || parts.back().second != start ||
                start - parts.back().first >= kPagesAtOnce * kPageSize)
                parts.emplace_back(start, page);
            parts.back().second = page;
        }
    }
    return parts;
}

}  // namespace

bool handles_timer_signal(int pid) {
    const uint64_t handled = status_bits(pid, "SigCgt");
    auto is_handled = [&](int signal) { return (handled & signal_bit(signal)) != 0; };
    return std::ranges::any_of(std::array{SIGALRM, SIGVTALRM, SIGPROF, SIGURG}, is_handled) ||
           handled >> (SIGRTMIN - 1) != 0;
}

bool may_hide_contexts(int pid, const LiveModules& modules) {
    return handles_timer_signal(pid) && std::ranges::any_of(modules.all(), [](const LiveModule& module) {
               if (!module.file) return false;
               const std::vector<binary::Symbol>& symbols = module.file->dynamic_symbols();
               return imports_any(symbols, {"makecontext", "swapcontext", "setcontext"}) &&
                      imports_any(symbols, {"setitimer", "timer_create", "alarm", "ualarm", "pthread_kill"});
           });
}

std::vector<uint64_t> hidden_contexts(const LiveProcess& process, const std::vector<Region>& regions) {
    const File page_map(open((process.folder() / "pagemap").c_str(), O_RDONLY | O_CLOEXEC));
    std::vector<uint64_t> slots;
    for (const Region& region : regions) {
        if ((region.protection & PROT_WRITE) == 0 || region.is_shared) continue;
        for (const auto& [start, end] : used_parts(page_map, region)) {
            // A context may reach into the next part.
            const std::string bytes = process.read_bytes(start, end - start + sizeof(ucontext_t));
            const binary::StackCopy copy{start,
                                         {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}};
            for (uint64_t slot = start; slot < end; slot += sizeof slot) {
                if (!is_saved_context(copy, slot)) continue;
                const Region* code = region_at(regions, copy.word_at(slot).value_or(0));
                if (code != nullptr && code->is_code && code->path.starts_with('/')) slots.push_back(slot);
            }
        }
    }
    return slots;
}

}  // namespace luge::recorder
