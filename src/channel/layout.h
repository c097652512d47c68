// The channel: one sparse file in shared memory, which the recorder owns and every traced process maps.
//
//     | Control | SharedState | thread buffer | module image | thread buffer | ...
//
// Programs map Control and the images read-only, so a stray write cannot turn into a wrong patch. The program
// can write to everything else, so the recorder trusts none of it.
//
//     thread buffer:  | ThreadHeader | counters | segment 0 (short) | segment 1 | ... | segment 127 | guard |
//
// The segments are the thread's ring. A thread fills one segment at a time and then takes the lowest one that
// the recorder has finished with. So its ring uses only as much memory as its backlog needs, and a thread
// that does little uses three pages. All further pages come out of one budget. Address space is spared too:
// both sides map a buffer's *head*, which ends with the short segment, and the rest in *extents* of 1, 2, 4
// and more segments as they are needed.
//
// probe.h shows what a probe is, and record.h what it writes into the ring.
#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "channel/adapter.h"
#include "channel/captured_call.h"
#include "channel/counter.h"
#include "channel/record.h"

namespace luge::channel {

inline constexpr const char* kChannelVariable = "LUGE_CHANNEL";
inline constexpr uint64_t kMagic = 0x06'4e'41'48'43'47'55'4c;  // "LUGCHAN" and the layout's version
inline constexpr size_t kPageSize = 4096;

inline constexpr uint32_t kMaxDemoted = 8192;
inline constexpr unsigned kCoarseTickShift = 10;  // a coarse tick is 2^10 ticks: a microsecond at most
inline constexpr uint32_t kMaxRemoved = 32768;
inline constexpr uint32_t kFreeListSlots = 1024;

enum class Clock : uint32_t { kTsc, kMonotonic };

// The functions of the C library and the loader that the runtime hooks; see runtime/hooks.cpp.
enum class Hook : uint32_t {
    kLoaderEvent,
    kExit,
    kQuickExit,
    kImmediateExit,
    kAbort,
    kExecve,
    kExecveat,
    kFexecve,
    kFork,
    kVfork,
    kWait4,
    kWaitid,
    kMakeContext,
    kPrctl,
    kSetThreadName,
    kSyscall,
    kLockAll,
    kGetenv,
    kFindObject,
    // dup2, dup3 and close_range, which change what a descriptor stands for.
    kDuplicate,
    kDuplicateWithFlags,
    kCloseRange,
    // Other tools' marker interfaces.
    kRoctxMark,
    kRoctxPush,
    kRoctxPop,
    kRoctxStart,
    kRoctxStop,
    kRoctxPause,
    kRoctxResume,
    kRoctxNameThread,
    kRegionPush,
    kRegionPop,
    kRegionProgress,
    kAnnotatedPush,
    kAnnotatedPop,
    kAnnotatedProgress,
    kStartTrace,
    kStopTrace,
    kStartThreadTrace,
    kStopThreadTrace,
    // XRay's event sleds. The stack pointer is at the size, above which lie the data's address and the type.
    kCustomEvent,
    kTypedEvent,
    // For the handlers of faults.
    kSigaction,
    kSetContext,
    kProtect,
    // Functions that can set a thread pointer.
    kClone,
    kArchPrctl,
    // A program's own `__asan_default_options`.
    kSanitizerOptions,
    // Functions that can lower the limit on address space.
    kSetLimit,
    kProcessLimit,
    // Functions that take or give the id of a process group. They are hooked only for a GroupAlias.
    kGetOwnGroup,
    kGetGroup,
    kSetGroup,
    kKill,
    kIoctl,
    kGetPriority,
    kSetPriority,
    kSetSession,
};

// A futex word laid out as glibc's robust mutex. The kernel stores FUTEX_OWNER_DIED in it when the thread
// that holds it ends, in whatever way, so the other side learns of a death without polling pids.
struct alignas(8) RobustFutex {
    std::atomic<uint32_t> owner;
    uint32_t unused[5];
    void* previous;
    void* next;
};

struct BufferLocation {
    uint32_t index;  // buffers are numbered from 0
    uint32_t page;   // of the buffer's start in the channel's file
};

// A file whose image is ready. A process that loads it again looks it up here, and need not wait for an
// answer.
struct KnownModule {
    uint64_t device;
    uint64_t inode;
    uint64_t size;
    int64_t modified_ns;
    int64_t changed_ns;
    uint32_t dynamic_address;
    // As in ImageAnswer.
    uint32_t module;
    uint32_t page;
    uint32_t pages;
};
inline constexpr uint32_t kMaxKnownModules = 192;  // Control must fit under a small `ulimit -f`

// The recorder's answer to `luge snapshot`: the first `bytes` of the trace file `inode` hold every event
// older than `time`.
struct SnapshotAnswer {
    std::atomic<uint32_t> version;  // odd while the other fields change; a futex
    std::atomic<uint32_t> request;  // the value of SharedState::snapshot_requests that this answers
    std::atomic<uint64_t> inode;
    std::atomic<uint64_t> bytes;
    std::atomic<int64_t> time;
};

// How a recording that the program had asked for has ended.
struct Verdict {
    enum class Result : uint32_t { kNone, kComplete, kFailed };
    std::atomic<Result> result;
    char cause[1024];
};

// The program is in a process group that it would lead untraced; see runtime/group_alias.h.
struct GroupAlias {
    int32_t program;  // its pid, which stands for the group; 0 if there is no alias
    int32_t job;      // the group's real id
    // A process of Luge's that holds the group `program`, until the program ends or sends it a signal by
    // `tgkill`.
    int32_t bridge;
};

// Written by the recorder alone.
struct alignas(kPageSize) Control {
    uint64_t magic;
    Clock clock;
    RobustFutex recorder;
    uint32_t buffer_segments;                 // kSegmentCount, unless the file's size is limited
    std::atomic<uint32_t> segment_allowance;  // how many segments one thread may reserve
    std::atomic<uint32_t> counter_pages;      // how many a counting thread needs after its header
    uint32_t pages_kept_for_counters;         // the part of SharedState::spare_pages closed to segments
    // A circular queue of free buffers for new threads. The recorder adds entry number `free_buffers_added`,
    // and a thread takes entry number SharedState::free_buffers_taken.
    std::atomic<uint32_t> free_buffers_added;
    std::atomic<uint32_t> out_of_buffers;  // set while there is no memory for another
    BufferLocation free_list[kFreeListSlots];
    // For each entry of free_list, set once a thread is known to have its buffer. The other evidence of that
    // lies where the program can overwrite it.
    std::atomic<bool> is_buffer_taken[kFreeListSlots];
    // The ids of the functions to count instead of time. A function's index here is that of its Counter.
    std::atomic<uint32_t> demoted_count;
    uint32_t demoted[kMaxDemoted];
    // For each counter, the coarse ticks wanted between a thread's chosen calls. With 0, all are chosen.
    std::atomic<uint32_t> choice_intervals[kMaxDemoted];
    // For each counter, the ChosenCall::shift that a thread starts from after its first call.
    std::atomic<uint8_t> first_shifts[kMaxDemoted];
    // The ids of the functions whose probes are to be taken out.
    std::atomic<uint32_t> removed_count;
    uint32_t removed[kMaxRemoved];
    SnapshotAnswer snapshot;
    uint32_t kinds;  // the kinds of event that --kinds selects, as a luge_kinds_t
    Adapter adapters[kMaxAdapters];
    Verdict verdict;
    // The recorder takes samples, and so must be told where each module's stubs lie.
    bool is_sampling;
    bool is_gated;                     // a thread need write no records outside the functions of --inside
    CallShape shapes[kMaxCallShapes];  // each is written before an image refers to it
    std::atomic<uint32_t> known_module_count;
    KnownModule known_modules[kMaxKnownModules];
    Fetch fetches[kMaxFetches];  // of the shapes
    GroupAlias group_alias;
    uint32_t heap_interval;  // the mean bytes between two sampled allocations, or 0 to record all
};

// Asks the recorder of a program's own tracer to finish.
struct alignas(8) Closing {
    enum class Cause : uint32_t { kNone, kClosed, kProcessEnds };
    Cause cause;
    int32_t wait_status;  // with which the process is about to end
};

// How long the recorder means to sleep. A thread that fills a segment wakes it only from a long sleep.
enum class Sleep : uint32_t { kAwake, kBrief, kLong };

// Written by the recorder and by every traced process.
struct alignas(kPageSize) SharedState {
    std::atomic<uint32_t> doorbell;  // the recorder sleeps on this futex
    std::atomic<Sleep> recorder_sleeps;
    std::atomic<uint32_t> free_buffers_taken;
    std::atomic<uint32_t> process_keys;       // the last ProcessStart::key that was taken
    std::atomic<uint32_t> outlived_recorder;  // a program has gone on untraced after the recorder died
    std::atomic<uint64_t> lost_events;        // of threads that could get no buffer
    std::atomic<uint32_t> snapshot_requests;  // `luge snapshot` adds one
    std::atomic<uint32_t> labels;             // the last label id that was taken
    std::atomic<int32_t> spare_pages;         // left in the budget; recounted in each round
    std::atomic<Closing> closing;
    std::atomic<uint64_t> canary;  // kMagic, unless a program has overwritten the shared state
};

inline constexpr uint32_t kSegmentCount = 128;
inline constexpr size_t kSegmentSize = 65536;
inline constexpr size_t kShortSegmentSize = 8192;

// Where in its ring a thread writes next. The probe stores the 16-bit offset alone, which counts up to
// kSegmentSize and so wraps to 0 when the segment is full. No value of it can lead a write out of the
// thread's buffer.
struct Position {
    uint16_t offset;
    uint16_t started;   // 0 until the thread has taken the buffer
    uint32_t sequence;  // how many segments it filled before this one
};

// The answer to a ModuleLoad: the module's image in the file, or no pages if it has none.
struct ImageAnswer {
    uint32_t module;
    uint32_t page;
    uint32_t pages;
    uint32_t seal;

    // An answer that the program has overwritten must not be taken for an image.
    constexpr uint32_t seal_for(uint32_t request) const {
        uint64_t mix = kMagic;
        for (uint64_t word : {request, module, page, pages})
            mix = (mix ^ mix >> 32 ^ word) * 0x9e3779b97f4a7c15;
        return mix >> 32;
    }
};

// The counted function that a thread entered last. Counting code stores the whole of this at once.
struct alignas(8) LastCounted {
    uint32_t counter_plus_one;  // the index of the function's counter, plus one; 0 for none
    uint32_t is_stale;          // set by every probe that writes a record
};

// The state of a segment's pages. The recorder takes back unused pages when the budget runs low.
enum class Memory : uint8_t { kNone, kInUse, kUnused, kBeingTaken };

// The start of a thread buffer. The first counters share its page.
struct alignas(1024) ThreadHeader {
    // Written by the thread.
    alignas(8) std::atomic<Position> position;
    alignas(64) RobustFutex thread;     // tells when the thread has ended
    std::atomic<uint32_t> counts;       // 1 once the thread uses its counters
    std::atomic<uint32_t> waits;        // set before it sleeps on `finished_segments`
    std::atomic<uint32_t> segments;     // how many it has ever used, or 0 for the short one alone
    uint8_t segment_at[kSegmentCount];  // which segment holds a sequence number, modulo the count

    // Written by the recorder.
    alignas(64) std::atomic<uint32_t> finished_segments;  // a running count; a futex
    uint32_t generation;                                  // how many threads had the buffer before
    std::atomic<uint32_t> answered_request;  // the ModuleLoad::request that `answer` is for; a futex
    ImageAnswer answer;

    alignas(64) std::atomic<Memory> memory[kSegmentCount];  // written by both
};

inline constexpr size_t kSharedStateOffset = sizeof(Control);
inline constexpr size_t kFirstBufferOffset = kSharedStateOffset + sizeof(SharedState);

inline constexpr size_t kCountersStart = sizeof(ThreadHeader);
// The thread's LastCounted lies in the padding at the header's end, just before the counters.
inline constexpr size_t kLastCountedStart = kCountersStart + kLastCountedOffset;
// How many pages `count` counters need beyond the header's page.
constexpr uint32_t pages_for_counters(size_t count) {
    return (kCountersStart + count * sizeof(Counter) - 1) / kPageSize;
}
inline constexpr size_t kShortSegmentStart = (1 + pages_for_counters(kMaxDemoted)) * kPageSize;
inline constexpr uint32_t kSegmentPages = kSegmentSize / kPageSize;

// Where offset 0 of a segment lies in the buffer. The short segment has only the last offsets, so that it too
// is full when the offset wraps to 0.
constexpr size_t segment_base(uint32_t segment) {
    return kShortSegmentStart + kShortSegmentSize - kSegmentSize + segment * kSegmentSize;
}
constexpr uint32_t segment_first_offset(uint32_t segment) {
    // Offset 0 would read as "full".
    return segment == 0 ? kSegmentSize - kShortSegmentSize : sizeof(Record);
}

constexpr size_t buffer_size(uint32_t segments) { return segment_base(segments) + kPageSize; }
inline constexpr size_t kHeadSize = buffer_size(1);

// Segments that are mapped together. Like the head, an extent ends with a spare page, for a record that
// starts at the last offsets.
struct Extent {
    uint32_t first_segment;  // a power of two, and also the number of its segments

    static constexpr uint32_t kMost = std::bit_width(kSegmentCount - 1);
    // The extent that holds `segment`, which must not be the short one.
    static constexpr Extent of(uint32_t segment) { return {std::bit_floor(segment)}; }

    constexpr uint32_t index() const { return std::countr_zero(first_segment); }
    constexpr size_t start() const { return segment_base(first_segment); }
    constexpr size_t size() const { return first_segment * kSegmentSize + kPageSize; }
    constexpr size_t offset_of(uint32_t segment) const { return (segment - first_segment) * kSegmentSize; }
};

static_assert(kShortSegmentStart + kShortSegmentSize >= kSegmentSize);
static_assert(message_records(kMaxMessageSize) * sizeof(Record) <= kShortSegmentSize);
static_assert(kLastCountedStart + offsetof(LastCounted, is_stale) == 1020, "as in probes.S");
static_assert(std::atomic<Position>::is_always_lock_free);

}  // namespace luge::channel
