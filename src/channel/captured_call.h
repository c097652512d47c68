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
inline constexpr unsigned kMostWords = kIntegerRegisters + kRealRegisters;

// A number that the runtime works out from a register: for each of the loads, what lies at that distance from
// the number so far replaces it. Then the offset is added, and `size` bytes from `shift` on are kept.
struct Operand {
    // After the integer and the floating-point registers for arguments.
    enum Base : uint8_t { kStackPointer = kMostWords, kResult, kWideResult, kWideResultRest };
    static constexpr unsigned kMostLoads = 7;

    uint8_t base = 0;
    uint8_t load_count = 0;
    uint8_t shift = 0;
    uint8_t size = 0;  // 0 if there is no operand
    int32_t loads[kMostLoads] = {};
    int32_t offset = 0;

    bool operator==(const Operand&) const = default;
};

// A value that is not simply in a register: a number, or the text at an address.
struct Fetch {
    // With the last two, the value is the address of a string of libc++, with its pointer in that word.
    enum Form : uint32_t { kNumber, kText, kStringWithPointerLast, kStringWithPointerFirst };

    Operand value;
    Operand length;         // of a text that does not end at a zero
    uint32_t capacity = 0;  // of the array that a text lies in, or 0
    Form form = kNumber;
    // Tells it from others in a message, since a result may be fetched at the exit of another function.
    uint32_t tag = 0;

    bool operator==(const Fetch&) const = default;
};

inline constexpr uint32_t kMaxFetches = 1024;
inline constexpr uint32_t kMaxFetchesPerMessage = 64;

// A run of Control::fetches.
struct Fetches {
    uint16_t first = 0;
    uint16_t count = 0;

    bool operator==(const Fetches&) const = default;
};

// Which values the runtime copies. The words of a call are its first integer registers, and then its
// floating-point ("real") ones.
struct CallShape {
    CallRole role = CallRole::kPlain;
    bool is_function = false;         // --kinds and pauses treat it as a function, not a library call
    bool is_always_recorded = false;  // overrides is_recorded_conditionally()
    uint8_t integers = 0;
    uint8_t reals = 0;
    uint8_t address_word = kNoWord;  // points to a socket address, whose size is the next word
    Fetches at_entry;
    Fetches at_exit;

    unsigned words() const { return integers + reals; }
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

// The message for a call's entry. It is followed by the words; then by a Fetched and its bytes for each
// fetch, and for the socket address.
struct CallStart {
    uint64_t stack;
    uint64_t return_address;
    uint64_t derived;  // depends on the CallRole, or 0
    uint64_t function;
};

// The message for a call's exit. It is followed by a Fetched and its bytes for each fetch.
struct CallResult {
    uint64_t stack;
    uint64_t integer;
    uint64_t real;
    int32_t error;            // errno
    uint32_t return_address;  // its low bits
};

struct Fetched {
    // With kUnreadable, the address of a text is known. With kUnreachable, nothing is.
    enum State : uint16_t { kWhole, kCut, kUnreadable, kUnreachable };
    static constexpr uint32_t kSocketAddressTag = 0;

    union {
        uint64_t word;        // what Fetch::value came to
        uint64_t whole_size;  // with kCut: of the text, or 0 if it ends at a zero
    };
    uint32_t tag;
    uint16_t size;  // of the bytes that follow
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
