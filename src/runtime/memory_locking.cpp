#include "runtime/memory_locking.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "runtime/connection.h"
#include "runtime/module_list.h"
#include "runtime/thread.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's names
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], _end[];

namespace luge::runtime {
namespace {

struct Range {
    uintptr_t start = 0;
    uintptr_t end = 0;
};

// Visits Luge's memory, except the channel's mappings, which /proc/self/maps shows by name.
template <typename Visit>
void for_each_own_range(Visit visit) {
    auto add = [&](const void* memory, size_t size) {
        const auto start = reinterpret_cast<uintptr_t>(memory);
        if (start != 0) visit(Range{start, start + whole_pages(size)});
    };
    add(__ehdr_start, reinterpret_cast<uintptr_t>(_end) - reinterpret_cast<uintptr_t>(__ehdr_start));
    for (const Module& module : modules()) add(module.stubs.load(), module.stubs_size);
    if (launcher.process == nullptr) return;
    add(launcher.process, sizeof(ProcessState));
    for (const ThreadSlot* group : launcher.process->groups) add(group, kSlotsInGroup * sizeof(ThreadSlot));
}

// The kernel merges neighbours, so one mapping may hold both Luge's memory and the program's.
template <typename Visit>
void visit_programs_parts(Range mapping, Visit& visit) {
    while (mapping.start < mapping.end) {
        Range next{mapping.end, mapping.end};
        for_each_own_range([&](Range own) {
            if (own.end > mapping.start && own.start < next.start) next = own;
        });
        if (next.start > mapping.start) visit(Range{mapping.start, next.start});
        mapping.start = next.end;
    }
}

// A line of /proc/self/maps, which is given a letter at a time.
class MapsLine {
public:
    void add(char letter) {
        if (field_ < 2 && (letter == '-' || letter == ' ')) {
            field_++;
        } else if (field_ < 2) {
            uintptr_t& number = field_ == 0 ? range_.start : range_.end;
            number = number * 16 + (letter <= '9' ? letter - '0' : letter - 'a' + 10);
        } else if (!is_channel()) {
            matched_ = letter == kChannel[matched_] ? matched_ + 1 : letter == kChannel[0] ? 1 : 0;
        }
    }
    bool is_channel() const { return matched_ == sizeof kChannel - 1; }
    Range range() const { return range_; }

private:
    static constexpr char kChannel[] = "/luge-channel-";
    Range range_;
    unsigned field_ = 0;
    unsigned matched_ = 0;
};

template <typename Visit>
bool for_each_programs_range(Visit visit) {
    const long file = sys(SYS_open, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    MapsLine line;
    char text[256] = {};
    long size = 0;
    while ((size = sys(SYS_read, file, text, sizeof text)) > 0) {
        for (long index = 0; index < size; index++) {
            if (text[index] != '\n') {
                line.add(text[index]);
                continue;
            }
            if (!line.is_channel()) visit_programs_parts(line.range(), visit);
            line = {};
        }
    }
    sys(SYS_close, file);
    return size == 0;
}

// Only an attempt tells whether a process has the capability to pass its limit.
bool may_lock(size_t size) {
    rlimit limit{};
    if (sys(SYS_prlimit64, 0, RLIMIT_MEMLOCK, 0, &limit) != 0) return false;
    if (size <= limit.rlim_cur) return true;
    const size_t too_much = whole_pages(limit.rlim_cur) + kPageSize;
    uint8_t* trial = address_or_null(
        sys(SYS_mmap, 0, too_much, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    if (trial == nullptr) return false;
    const bool is_allowed = sys(SYS_mlock2, trial, too_much, MLOCK_ONFAULT) == 0;
    sys(SYS_munmap, trial, too_much);
    return is_allowed;
}

long succeed() { return 0; }

}  // namespace

void before_lock_all(SavedRegisters& registers, int flags) {
    if ((flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)) != 0) return;
    if ((flags & MCL_FUTURE) != 0) locks_new_mappings.store(true);
    size_t size = 0;
    if ((flags & MCL_CURRENT) == 0 ||
        !for_each_programs_range([&](Range range) { size += range.end - range.start; }) || !may_lock(size))
        return;
    if (((flags & MCL_FUTURE) != 0 ? sys(SYS_mlockall, flags & ~MCL_CURRENT) : sys(SYS_munlockall)) != 0)
        return;
    // As for mlockall, it is no failure that a mapping cannot be filled in.
    const int how = (flags & MCL_ONFAULT) != 0 ? MLOCK_ONFAULT : 0;
    if (for_each_programs_range(
            [&](Range range) { sys(SYS_mlock2, range.start, range.end - range.start, how); }))
        registers.go_to(succeed);
}

}  // namespace luge::runtime
