#include "runtime/calls/call_roles.h"

#include "runtime/calls/descriptors.h"
#include "runtime/calls/lock_states.h"

namespace luge::runtime {

constexpr size_t kWaiterBuckets = 1024;

// What a call's entry leaves for its exit, which recognises it by the stack pointer.
struct OpenCall {
    uintptr_t stack;
    uintptr_t object;
};
struct OpenCalls {
    OpenCall waiting;
    OpenCall acting;  // a signal handler may wake a thread, or close a file, during a wait
};

// x86_64/contended.S reads these too.
extern "C" {
// How many threads wait for the objects of each hash bucket. A call that wakes waiters is not recorded if
// there are none.
std::atomic<uint32_t> luge_waiters[kWaiterBuckets];
constinit __thread OpenCalls luge_open_calls{};
}

namespace {

using channel::CallRole;

std::atomic<uint32_t>& waiters_for(uintptr_t object) {
    return luge_waiters[(object * 0x9e3779b97f4a7c15) >> 54];
    static_assert(kWaiterBuckets == 1 << (64 - 54));
}

void end_wait() {
    waiters_for(luge_open_calls.waiting.object).fetch_sub(1);
    luge_open_calls.waiting.stack = 0;
}

constexpr uintptr_t kUnknownStack = 1;

void begin_wait(OpenCall call) {
    if (luge_open_calls.waiting.stack != 0)
        end_wait();  // the previous wait was left by cancellation or a longjmp
    waiters_for(call.object).fetch_add(1);
    luge_open_calls.waiting = call;
}

bool begin_wait(SavedRegisters& registers) {
    begin_wait({registers.stack(), registers.argument(0)});
    return true;
}

bool begin_action(SavedRegisters& registers) {
    luge_open_calls.acting = {registers.stack(), registers.argument(0)};
    return true;
}

bool changes_descriptors(uint64_t number) {
    return number == SYS_close || number == SYS_close_range || number == SYS_dup2 || number == SYS_dup3;
}

uint64_t nanoseconds_at(uintptr_t address) {
    const auto time = value_at<timespec>(address);
    return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

bool note_entry(const channel::CallShape& shape, SavedRegisters& registers) {
    const uintptr_t object = registers.argument(0);
    switch (shape.role) {
        case CallRole::kChangesDescriptor:
            forget_descriptor(static_cast<int>(object));
            return begin_action(registers);
        case CallRole::kWaitsForWakeUp:
            return begin_wait(registers);
        case CallRole::kLocksMutex:
            return mutex_is_held(object) && mutex_holder(object) != own_id(luge_thread_slots[0]) &&
                   begin_wait(registers);
        case CallRole::kLocksForReading:
            return has_writer(object) && begin_wait(registers);
        case CallRole::kLocksForWriting:
            return (has_writer(object) || has_readers(object)) && begin_wait(registers);
        case CallRole::kTakesFromSemaphore:
            return semaphore_is_empty(object) && begin_wait(registers);
        case CallRole::kWakesUp:
            return waiters_for(object).load(std::memory_order_relaxed) != 0 && begin_action(registers);
        case CallRole::kCallsByNumber:
            if (changes_descriptors(object)) forget_all_descriptors();
            if (object != SYS_futex) return false;
            if (channel::is_futex_wait(registers.argument(2))) return begin_wait(registers);
            return channel::is_futex_wake(registers.argument(2)) && begin_action(registers);
        default:
            return true;
    }
}

bool note_exit(const channel::CallShape& shape, const SavedRegisters& registers) {
    if (shape.role == CallRole::kOpens || shape.role == CallRole::kAccepts)
        forget_descriptor(registers.result());
    const bool may_have_waited =
        shape.role == CallRole::kWaitsForWakeUp ||
        (channel::is_recorded_conditionally(shape.role) && shape.role != CallRole::kWakesUp);
    if (luge_open_calls.waiting.stack == registers.stack() ||
        (luge_open_calls.waiting.stack == kUnknownStack && may_have_waited)) {
        end_wait();
        return true;
    }
    if (luge_open_calls.acting.stack == registers.stack()) {
        // Another thread may have described the descriptor since the entry.
        if (shape.role == CallRole::kChangesDescriptor)
            forget_descriptor(static_cast<int>(luge_open_calls.acting.object));
        luge_open_calls.acting.stack = 0;
        return true;
    }
    return !channel::is_recorded_conditionally(shape.role);
}

void note_earlier_wait(uintptr_t futex) { begin_wait({kUnknownStack, futex}); }

int descriptor_of(const channel::CallShape& shape, SavedRegisters& registers) {
    if (shape.role == CallRole::kUsesDescriptor || shape.role == CallRole::kAccepts)
        return static_cast<int>(registers.argument(0));
    const bool maps_file =
        shape.role == CallRole::kMapsDescriptor && (registers.argument(3) & MAP_ANONYMOUS) == 0;
    return maps_file ? static_cast<int>(registers.argument(4)) : -1;
}

uint64_t derived_value(const channel::CallShape& shape, SavedRegisters& registers) {
    const uintptr_t object = registers.argument(0);
    switch (shape.role) {
        case CallRole::kSleeps:
            return nanoseconds_at(object);
        case CallRole::kSleepsOnClock:
            return (registers.argument(1) & TIMER_ABSTIME) == 0 ? nanoseconds_at(registers.argument(2)) : 0;
        case CallRole::kJoins:
            return id_of_joined(object);
        case CallRole::kWaitsForMutex:
        case CallRole::kLocksMutex:
            return static_cast<uint32_t>(mutex_holder(object));
        case CallRole::kWaitsForInternalLock:
            return stream_holder(object);
        case CallRole::kLocksForReading:
        case CallRole::kLocksForWriting:
            return static_cast<uint32_t>(writer_of(object));
        default:
            return 0;
    }
}

}  // namespace luge::runtime
