// What the runtime and the recorder agree on for `luge record --heap`: the hooks at an allocator's functions,
// the table by which a thread walks its own stack, and the message for an allocation or a release.
#pragma once

#include <cstdint>

namespace luge::channel {

// As trace::Pool, which says what each means.
enum class HeapPool : uint8_t { kMalloc, kOwn, kMapped, kBreak, kFile, kReserved };

// What a hooked function does. A function that returns a block returns null if it fails.
enum class HeapRole : uint8_t {
    kAllocates,      // and first releases the `block`, if it takes one
    kAllocatesInto,  // as posix_memalign: stores the block through its first argument, and returns 0
    kReplaces,       // as reallocf: the `block` is released even if the call fails
    kCopiesText,     // as strdup
    kReleases,
    kMaps,
    kUnmaps,
    kRemaps,
    kProtects,
    kMovesBreak,
    kSetsBreak,
};

// The id of such a hook, which is all that the runtime knows of the function.
struct HeapHook {
    static constexpr uint32_t kMark = 1 << 28;
    static constexpr uint8_t kNone = 7;

    HeapRole role = HeapRole::kAllocates;
    // The numbers of arguments, from 0.
    uint8_t size = kNone;
    uint8_t count = kNone;  // by which the size is multiplied
    uint8_t block = kNone;
    bool is_own = false;       // of the program's own allocator
    bool is_filtered = false;  // its stub passes the hook by unless a sample is due; see heap_filter.h

    constexpr uint32_t id() const {
        return kMark | static_cast<uint32_t>(role) | size << 4 | count << 7 | block << 10 |
               uint32_t{is_own} << 13 | uint32_t{is_filtered} << 14;
    }
    static constexpr bool is_one(uint32_t id) { return id >> 16 == kMark >> 16; }
    static constexpr HeapHook of(uint32_t id) {
        auto argument = [id](unsigned shift) { return static_cast<uint8_t>(id >> shift & kNone); };
        return {static_cast<HeapRole>(id & 15),
                argument(4),
                argument(7),
                argument(10),
                (id >> 13 & 1) != 0,
                (id >> 14 & 1) != 0};
    }
};

// While sampling, a byte for each of these indexes says whether a sampled block may have it.
inline constexpr uint32_t kSampledIndexes = 1 << 16;
inline constexpr uint8_t kSampledIndexShift = 4;
constexpr uint32_t sampled_index(uint64_t block) { return (block >> kSampledIndexShift) % kSampledIndexes; }

// How to get from a frame to its caller's. The frame's address is the caller's stack pointer, and the return
// address lies just below it.
struct FrameStep {
    enum class Base : uint8_t {
        kStackPointer,  // the frame's address is `offset` above that register
        kFramePointer,
        kSaved,      // it is stored `offset` above the frame pointer, which points to its own saved value
        kSignal,     // the kernel's context lies at the stack pointer
        kOutermost,  // or the table's rule is none of these
        kUnknown,    // the table has no rule
    };
    int32_t offset = 0;
    int16_t frame_pointer = 0;  // where the caller's is saved, from the frame's address; 0 if it is not
    Base base = Base::kUnknown;
    uint8_t unused = 0;

    bool operator==(const FrameStep&) const = default;
};

// The step from `address` up to the next row's.
struct FrameStepRow {
    uint32_t address;
    FrameStep step;
};

// The last byte of a call, as a module's id and an address in its file.
struct CallSite {
    static constexpr uint32_t kNoModule = UINT32_MAX;  // code that was made at run time
    static constexpr uint32_t kTooDeep = kNoModule - 1;

    uint32_t address;
    uint32_t module;
};

inline constexpr uint32_t kMostHeapFrames = 4096;
inline constexpr uint32_t kMostFramesInAMessage = 256;

// The body of a MessageType::kHeap. A thread's latest path is known to both sides, so only the frames in
// which a new one differs are sent. They follow as CallSites, outermost first.
struct HeapMessage {
    // All but the last are as trace::HeapAction.
    enum class Action : uint8_t {
        kAllocate,
        kRelease,
        kResize,
        kRestore,
        kFail,
        kUnmap,
        kRemap,
        kCommit,
        kFrames,  // more of the path follows in the next message
    };
    // In place of `kept`: the path is just these frames, and the latest path stays as it is.
    static constexpr uint16_t kAside = UINT16_MAX;

    uint64_t address;
    Action action;
    HeapPool pool;
    uint16_t kept;  // outer frames of the latest path
    uint32_t unused;
    uint64_t size;  // a message about a block's release ends before this
};

}  // namespace luge::channel
