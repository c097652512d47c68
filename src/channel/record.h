// What a thread writes into its ring: records of 16 bytes, and messages that span several.
//
//     byte 0              6              12        16
//          | stack, kind  | clock        | payload |
//
// The first field is (stack pointer * 8 + kind), cut to 48 bits. The clock is the low 48 bits of the
// time-stamp counter; the recorder knows the rest. A message is a record of kind kMessage whose payload holds
// its type and size, followed by that many bytes, padded to whole records. It never crosses a segment's end.
#pragma once

#include <cstdint>

#include "channel/probe.h"

namespace luge::channel {

// A record's kind is a Probe from kExit to kLand, or one of these. Probe::kHook writes no record, so its
// number is free here.
inline constexpr unsigned kLabelUse = 6;  // its payload is label_payload(), and it has no stack pointer
inline constexpr unsigned kMessage = 7;
inline constexpr uint64_t kLow48 = (uint64_t{1} << 48) - 1;

// An address as a record holds it. Two stacks would have to be 32 TiB apart to be confused.
constexpr uint64_t stack_address(uint64_t address) { return address & (kLow48 >> 3); }

struct Record {
    uint64_t low;
    uint64_t high;

    static constexpr Record make(unsigned kind, uint64_t stack, uint64_t ticks, uint32_t payload) {
        return {((stack * 8 + kind) & kLow48) | ticks << 48,
                ((ticks >> 16) & 0xffffffff) | uint64_t{payload} << 32};
    }
    constexpr unsigned kind() const { return low & 7; }
    constexpr uint64_t stack() const { return (low & kLow48) >> 3; }
    constexpr uint64_t ticks() const { return (low >> 48 | high << 16) & kLow48; }
    constexpr uint32_t payload() const { return high >> 32; }
};

// What the kEnter record of a chosen call has in place of a function's id.
struct ChosenCall {
    static constexpr uint32_t kMark = 0x80000000;
    static constexpr uint32_t kMostShift = 20;

    uint32_t counter;  // the index of the function's Counter
    uint32_t shift;    // the call had one chance in 2^shift of being chosen

    constexpr uint32_t payload() const { return kMark | shift << 16 | counter; }
    // The shift exceeds kMostShift unless the payload is that of a chosen call.
    static constexpr ChosenCall from(uint32_t payload) { return {payload & 0xffff, (payload ^ kMark) >> 16}; }
};

// The comments name what follows the message's first record.
enum class MessageType : uint8_t {
    kPadding,         // fills a segment in which the next message has no room
    kProcessStart,    // ProcessStart; comes before its first thread's kThreadStart
    kThreadStart,     // ThreadStart
    kArguments,       // a piece of the command line, in which a zero byte ends each argument
    kModule,          // ModuleLoad and the path; the thread then waits for a reply
    kKnownModule,     // KnownModuleLoad
    kPatchFailed,     // PatchFailed
    kWaitedForRoom,   // Waited; the ring was full
    kWaitedForPlans,  // Waited; the thread was getting images or changing code
    kThreadName,      // ThreadName
    kFiberStack,      // FiberStack
    kFork,            // Fork
    kExit,            // Exit
    kExec,            // Exec and the path
    kExecFailed,      // nothing
    kChildEnded,      // ChildEnded
    kLabel,           // LabelDefinition, the group and the text; comes before any thread uses the label
    kValue,        // ValuePiece, the key, and text or bytes; belongs to the thread's next LabelUse::kInstant
    kRange,        // RangeEnd
    kOwnName,      // the text by which the thread wants to be known
    kSwitched,     // Switch
    kStubsPlaced,  // StubsPlaced; only while sampling
    kLoadedMeanwhile,  // a byte, and the path of a module that came while Luge was attaching
    kRank,             // Rank, of channel/adapter.h
    kGap,              // GapReport, and the gap's text
    kEvents,           // see AdapterEvent
    // See channel/captured_call.h.
    kCallStart,
    kCallResult,
    kDescriptor,
    // See channel/device.h.
    kLaunch,
    kOperation,
    kHeap,  // see channel/heap.h
};

inline constexpr uint32_t kMaxMessageSize = 4096 + 256;

constexpr uint32_t message_payload(MessageType type, uint32_t size) {
    return size << 8 | static_cast<uint8_t>(type);
}
constexpr MessageType message_type(uint32_t payload) { return static_cast<MessageType>(payload & 0xff); }
constexpr uint32_t message_size(uint32_t payload) { return payload >> 8; }
constexpr uint32_t message_records(uint32_t size) { return 1 + (size + 15) / 16; }

struct ProcessStart {
    uint32_t key;         // unique in the channel, as a pid is not
    uint32_t parent_key;  // of the process that forked this one; 0 after an exec
    int32_t pid;
    int32_t parent_pid;
    uint64_t pid_namespace;  // its inode, or 0 if unknown
};

struct ThreadStart {
    uint32_t process_key;
    int32_t tid;
    uint64_t handle;  // its pthread_t
    uint64_t stack_top;
    uint64_t fork_token;  // in the child of a fork, the parent's Fork::token; or 0
    char name[16];
};

struct ModuleLoad {
    uint64_t bias;
    uint64_t dynamic_address;  // in the file's addresses; tells whether the path names the loaded file
    uint32_t request;          // the reply repeats it
    uint32_t is_internal;      // the module is loaded by a library that has an adapter
};

// In place of a ModuleLoad, for one of Control::known_modules.
struct KnownModuleLoad {
    uint64_t bias;
    uint32_t module;
};

enum class PatchFailure : uint32_t { kNoMemory, kCodeDiffers, kCodeNotWritable };

struct PatchFailed {
    uint32_t module;
    PatchFailure reason;
};

struct StubsPlaced {
    uint64_t address;
    uint64_t bias;
    uint32_t module;
};

// Time that a thread has lost to Luge. It ends at the message's own time.
struct Waited {
    uint64_t since_ticks;
};

struct ThreadName {
    uint64_t handle;
    char name[16];
};

struct FiberStack {
    uint64_t low;
    uint64_t high;
};

// Sent just before a fork. The child's ThreadStart repeats the token, which tells whose frames it inherits.
struct Fork {
    uint64_t token;
};

enum class ExitFunction : uint32_t { kReturn, kExit, kQuickExit, kImmediateExit, kAbort };

struct Exit {
    ExitFunction function;
    int32_t code;
};

// Whether the runtime can be loaded into the program that is about to run, or why not.
enum class ExecTarget : uint32_t { kTraceable, kStatic, kForeign, kPrivileged, kOutOfReach };

struct Exec {
    ExecTarget target;
    int32_t vfork_child;  // the pid of the vfork child that calls exec, or 0
};

struct ChildEnded {
    int32_t pid;
    int32_t wait_status;
};

// A label is a name that the program has given: to a phase, a counter and so on. Its id holds in the whole
// channel.
enum class LabelSort : uint8_t {
    kPhase,
    kMark,
    kFlow,
    kAnnotation,
    kCounter,
    kCustomEvent,
    kTypedEvent,
    kAdapters
};
enum class LabelUse : uint32_t { kStart, kStop, kInstant };

inline constexpr uint32_t kMaxLabelId = (1 << 24) - 1;

constexpr uint32_t label_payload(uint32_t id, LabelUse use) { return id << 2 | static_cast<uint32_t>(use); }
constexpr uint32_t label_id(uint32_t payload) { return payload >> 2; }
constexpr LabelUse label_use(uint32_t payload) { return static_cast<LabelUse>(payload & 3); }

struct LabelDefinition {
    uint32_t id;
    uint32_t number;  // keeps labels of one text apart, or 0
    LabelSort sort;
    uint8_t group_size;
};

// The enumerators have the numbers of luge_value_type_t.
enum class ValueType : uint8_t { kMore, kSigned, kUnsigned, kReal, kText, kBytes, kAddress };

// Long text or bytes go on in pieces of type kMore.
struct ValuePiece {
    union {
        uint64_t bits;  // of a number or an address
        uint64_t size;  // of text or bytes, even if they have been cut
    };
    ValueType type;
    uint8_t key_size;
};

// Either end of a range of luge.h.
struct RangeEnd {
    uint64_t range;
    uint32_t label;  // of the range that starts, or 0 if it stops
};

// What the program has changed through luge.h about what is recorded.
enum class Switched : uint32_t {
    kProcessPaused,
    kProcessResumed,
    kThreadPaused,
    kThreadResumed,
    kKindsChanged
};

struct Switch {
    Switched switched;
    uint32_t kinds = 0;  // those that are chosen from now on
};

}  // namespace luge::channel
