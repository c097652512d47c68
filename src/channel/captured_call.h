// Captured calls, which are recorded with values: those of the C library that block or matter, and those that
// the user asks for.
//
// Their entry and exit probes lead to a routine of their own, which writes a message in place of the record.
// The payload says how: the runtime knows only a call's shape, and the recorder knows what its values mean.
#pragma once

#include <linux/futex.h>

#include <cstdint>

namespace luge::channel {

// What the runtime does at a call besides copying its arguments. "The object" is the first argument.
enum class CallRole : uint8_t {
    kPlain,
    kUsesDescriptor,     // the object is a descriptor, which the thread describes when it first uses it
    kMapsDescriptor,     // the fifth argument is such a descriptor
    kOpens,              // the result is a new descriptor
    kAccepts,            // as kUsesDescriptor and kOpens together
    kChangesDescriptor,  // the object is a descriptor whose description is now out of date
    // Roles with a CallStart::derived value: the time asked for, or the id of a thread.
    kSleeps,
    kSleepsOnClock,
    kJoins,
    kWaitsForMutex,
    kWaitsForInternalLock,
    kWaitsForWakeUp,
    // Roles for which is_recorded_conditionally() holds.
    kLocksMutex,
    kLocksForReading,
    kLocksForWriting,
    kTakesFromSemaphore,
    kWakesUp,
    kCallsByNumber,  // `syscall`, if it is for a futex
};

// Whether such a call is recorded only if it is about to wait, or to end another thread's wait. Its exit is
// then recorded only if the runtime has seen its entry.
constexpr bool is_recorded_conditionally(CallRole role) {
    return role == CallRole::kLocksMutex || role == CallRole::kLocksForReading ||
           role == CallRole::kLocksForWriting || role == CallRole::kTakesFromSemaphore ||
           role == CallRole::kWakesUp || role == CallRole::kCallsByNumber;
}

constexpr bool is_futex_wait(uint64_t operation) {
    return (operation & 0x7f) == FUTEX_WAIT || (operation & 0x7f) == FUTEX_WAIT_BITSET;
}
constexpr bool is_futex_wake(uint64_t operation) {
    return (operation & 0x7f) == FUTEX_WAKE || (operation & 0x7f) == FUTEX_WAKE_BITSET;
}

inline constexpr uint8_t kNoWord = 0xff;
inline constexpr unsigned kIntegerRegisters = 6;
inline constexpr unsigned kRealRegisters = 8;
inline constexpr unsigned kMostStackWords = 8;
inline constexpr unsigned kMostWords = kIntegerRegisters + kRealRegisters + kMostStackWords;

// Which values the runtime copies. The words of a call are its first integer registers, then its
// floating-point ("real") ones, then what lies on the stack.
struct CallShape {
    CallRole role = CallRole::kPlain;
    bool is_function = false;         // --kinds and pauses treat it as a function, not a library call
    bool is_always_recorded = false;  // overrides is_recorded_conditionally()
    bool result_is_text = false;
    uint8_t integers = 0;
    uint8_t reals = 0;
    uint8_t stack_words = 0;
    uint8_t address_word = kNoWord;  // points to a socket address, whose size is the next word
    uint32_t text_words = 0;         // a bit for each word that points to text

    unsigned words() const { return integers + reals + stack_words; }
    bool operator==(const CallShape&) const = default;
};

inline constexpr uint32_t kMaxCallShapes = 512;
// The first shapes are kept for these roles, in this order, so that kContendedRoutine can tell them by
// number.
inline constexpr CallRole kContendedRoles[] = {CallRole::kLocksForReading, CallRole::kLocksForWriting,
                                               CallRole::kTakesFromSemaphore, CallRole::kWakesUp};
inline constexpr uint32_t kContendedShapes = sizeof kContendedRoles / sizeof(CallRole);
inline constexpr uint32_t kMaxCapturedFunction = (1 << 22) - 1;

constexpr uint32_t captured_payload(uint32_t function, bool at_exit, uint32_t shape) {
    return function | uint32_t{at_exit} << 22 | shape << 23;
}
constexpr uint32_t captured_function(uint32_t payload) { return payload & kMaxCapturedFunction; }
constexpr bool is_captured_exit(uint32_t payload) { return (payload >> 22 & 1) != 0; }
constexpr uint32_t captured_shape(uint32_t payload) { return payload >> 23; }

// The message for a call's entry. It is followed by the words; then by a CopiedBytes and its bytes for each
// text, and for the socket address.
struct CallStart {
    uint64_t stack;
    uint64_t return_address;
    uint64_t derived;  // depends on the CallRole, or 0
    uint64_t function;
};

// The message for a call's exit. It is followed by a CopiedBytes and its bytes, if the result is text.
struct CallResult {
    uint64_t stack;
    uint64_t integer;
    uint64_t real;
    int64_t error;  // errno
};

struct CopiedBytes {
    enum State : uint16_t { kWhole, kCut, kUnreadable };
    uint16_t size;
    State state;
};

inline constexpr uint32_t kMaxTextBytesPerCall = 3840;
inline constexpr uint32_t kMaxBytesPerText = 1024;

// The message that says what a descriptor stands for. It is followed by a socket's address, and then by what
// the kernel calls the descriptor.
struct DescriptorDescription {
    int32_t descriptor;
    uint16_t address_size;
    uint16_t is_peer;  // the address is the peer's, not the socket's own
};

// A thread remembers this many descriptions, by the descriptor modulo the count, and so does the recorder.
inline constexpr uint32_t kDescribedDescriptors = 256;

}  // namespace luge::channel
