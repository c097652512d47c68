#include "runtime/sandbox/filters.h"

#include <bit>

#include "runtime/bytes.h"
#include "runtime/sandbox/bpf.h"
#include "runtime/sandbox/foreign_threads.h"

namespace luge::runtime {
namespace {

constexpr uint32_t kMostFilters = 64;
constexpr uint32_t kMostInstructions = 32768;  // as many as the kernel allows one thread
constexpr int kMostPauses = 10'000;

// The programs of all filters. The first is empty, and stands for kRefusesAll.
struct Copies {
    uint32_t count;
    uint32_t starts[kMostFilters + 1];
    sock_filter instructions[kMostInstructions];

    const sock_filter* program(unsigned index) const { return instructions + starts[index]; }
    uint32_t size(unsigned index) const { return starts[index + 1] - starts[index]; }
};

Copies* copies;
std::atomic<Filters> of_all_threads;
std::atomic<Filters> of_new_threads;

struct ThreadFilters {
    Filters own;
    Filters of_child;
    const volatile uint8_t* selector;
    int child;
    bool is_known;
};
constinit __thread ThreadFilters thread_filters{};

// Where the instructions of another filter go, or null.
sock_filter* room_for(uint32_t size) {
    if (copies == nullptr) {
        copies = reinterpret_cast<Copies*>(map_private(sizeof(Copies)));
        if (copies == nullptr) return nullptr;
        copies->count = 1;
    }
    const uint32_t used = copies->starts[copies->count];
    return copies->count < kMostFilters && size <= kMostInstructions - used ? copies->instructions + used
                                                                            : nullptr;
}

Filters add_copy(uint32_t size) {
    const uint32_t index = copies->count++;
    copies->starts[index + 1] = copies->starts[index] + size;
    return Filters{1} << index;
}

// Threads that blocked signals before they knew of the filter must get to unblock them.
void wait_for_other_threads() {
    const std::atomic<uint32_t>& earlier = SignalsBlocked::begin_new_period();
    for (int pause = 0; pause < kMostPauses && earlier.load() != 0; pause++) pause_briefly();
}

template <typename Visit>
void for_each_copy(Filters filters, Visit visit) {
    for (filters &= ~kRefusesAll; filters != 0; filters &= filters - 1) visit(std::countr_zero(filters));
}

uint32_t action_of(unsigned index, const seccomp_data& call) {
    return run_filter(copies->program(index), copies->size(index), call) & SECCOMP_RET_ACTION_FULL;
}

// Two letters for each byte.
char* write_letters(char* to, const void* from, size_t size) {
    for (const auto *byte = static_cast<const uint8_t*>(from), *end = byte + size; byte < end; byte++) {
        *to++ = static_cast<char>('a' + *byte / 16);
        *to++ = static_cast<char>('a' + *byte % 16);
    }
    return to;
}

bool read_letters(void* to, const char*& text, size_t size) {
    for (auto *byte = static_cast<uint8_t*>(to), *end = byte + size; byte < end; byte++, text += 2) {
        if (text[0] == 0 || text[1] == 0) return false;
        *byte = (text[0] - 'a') * 16 + (text[1] - 'a');
    }
    return true;
}

}  // namespace

std::atomic<bool> has_filters;

bool allow(Filters filters, const seccomp_data& call) {
    if ((filters & kRefusesAll) != 0) return false;
    for (; filters != 0; filters &= filters - 1) {
        const uint32_t action = action_of(std::countr_zero(filters), call);
        if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG) return false;
    }
    return true;
}

Filters own_filters() {
    if (!surely_has_own_storage()) return of_all_threads.load() | of_new_threads.load();
    const ThreadFilters& thread = thread_filters;
    if (thread.selector != nullptr && *thread.selector != 0) return kRefusesAll;
    return of_all_threads.load() | (thread.is_known ? thread.own : of_new_threads.load()) | thread.of_child;
}

bool is_denied(const seccomp_data& call) {
    if (thread_filters.selector != nullptr && *thread_filters.selector != 0) return true;
    bool is_down = false;
    for_each_copy(own_filters(), [&](unsigned index) {
        const uint32_t action = action_of(index, call);
        is_down |= action == SECCOMP_RET_KILL_PROCESS || action <= SECCOMP_RET_ERRNO;
    });
    return is_down;
}

Filters keep_filter(const sock_filter* program, uint32_t size) {
    // Often each thread installs the same filter.
    for (uint32_t index = 1; copies != nullptr && index < copies->count; index++) {
        if (copies->size(index) == size &&
            equal_bytes(copies->program(index), program, size * sizeof *program))
            return Filters{1} << index;
    }
    sock_filter* room = room_for(size);
    if (room == nullptr) return kRefusesAll;
    copy_bytes(room, program, size * sizeof *program);
    return add_copy(size);
}

void note_new_thread() {
    if (!thread_filters.is_known) thread_filters.own = of_new_threads.load();
    thread_filters.is_known = true;
}

void begin_installation(Installation& installation) {
    using Reach = Installation::Reach;
    note_new_thread();
    ThreadFilters& thread = thread_filters;
    if (installation.reach == Reach::kVforkChild) thread.child = static_cast<int>(sys(SYS_getpid));
    has_filters.store(true);
    if (installation.reach == Reach::kProcess) {
        const Filters shared = thread.own | installation.filter;
        installation.new_to_process = shared & ~of_all_threads.fetch_or(shared);
        return wait_for_other_threads();
    }
    Filters& filters = installation.reach == Reach::kVforkChild ? thread.of_child : thread.own;
    installation.new_to_thread = installation.filter & ~filters;
    filters |= installation.filter;
    if (installation.reach == Reach::kThreadAndOffspring)
        installation.new_to_offspring = installation.filter & ~of_new_threads.fetch_or(installation.filter);
}

void cancel_installation(const Installation& installation) {
    using Reach = Installation::Reach;
    of_new_threads.fetch_and(~installation.new_to_offspring);
    of_all_threads.fetch_and(~installation.new_to_process);
    (installation.reach == Reach::kVforkChild ? thread_filters.of_child : thread_filters.own) &=
        ~installation.new_to_thread;
}

void forget_filters_of_child(int pid) {
    if (thread_filters.child == pid) thread_filters.of_child = 0;
}

void set_dispatch_selector(const volatile uint8_t* selector) {
    thread_filters.selector = selector;
    has_filters.store(true);
}

size_t size_as_text(Filters filters) {
    size_t bytes = 0;
    for_each_copy(filters, [&](unsigned index) {
        bytes += sizeof(uint32_t) + copies->size(index) * sizeof(sock_filter);
    });
    return 2 * bytes;
}

char* write_as_text(char* to, Filters filters) {
    for_each_copy(filters, [&](unsigned index) {
        const uint32_t size = copies->size(index);
        to = write_letters(write_letters(to, &size, sizeof size), copies->program(index),
                           size * sizeof(sock_filter));
    });
    return to;
}

void adopt_filters(const char* text) {
    Filters filters = 0;
    for (uint32_t size = 0; (filters & kRefusesAll) == 0 && read_letters(&size, text, sizeof size);) {
        sock_filter* room = room_for(size);
        filters |=
            room != nullptr && read_letters(room, text, size * sizeof *room) ? add_copy(size) : kRefusesAll;
    }
    of_all_threads.store(filters);
    has_filters.store(filters != 0);
}

}  // namespace luge::runtime
