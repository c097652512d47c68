// The bytes of a trace file, which docs/trace-format.md specifies.
//
//   file   = FileHeader block*
//   block  = BlockHeader column*
//   column = ColumnHeader bytes        (one zstd frame, or the bytes themselves)
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "trace/model.h"

namespace luge::trace {

static_assert(std::endian::native == std::endian::little, "headers and ops are stored as they lie in memory");

constexpr std::string_view kFileSuffix = ".luge";
constexpr std::string_view kPartialSuffix = ".luge-partial";  // a copy that is still being made
constexpr std::string_view kIndexSuffix = ".luge-index";      // what reading commands may keep beside a trace
constexpr std::string_view kSnapshotPrefix = "snapshot-";  // of the traces within a flight recording's folder
constexpr std::array<char, 8> kMagic = {'\x89', 'L', 'U', 'G', 'E', '\r', '\n', '\x1a'};
constexpr uint32_t kFormatVersion = 2;
constexpr std::array<char, 4> kSyncMarker = {'\xf5', 'L', 'g', '\xb1'};

// The limits that a reader checks before it allocates.
constexpr uint32_t kMaxBlockBytes = 1U << 30;
constexpr uint32_t kMaxColumnBytes = 1U << 30;
constexpr uint32_t kMaxNames = 1U << 24;
constexpr uint32_t kMaxBlockSpans = 1U << 27;  // entries and listed frames together
constexpr uint32_t kMaxClockStep = 1U << 24;
constexpr Nanos kMaxTime = Nanos{1} << 60;

struct FileHeader {
    std::array<char, 8> magic = kMagic;
    uint32_t version = kFormatVersion;
    uint32_t inverted_version = ~kFormatVersion;  // tells a newer file from a damaged one
};
static_assert(sizeof(FileHeader) == 16);

enum class BlockType : uint32_t {
    kDescriptions = 1,
    kEvents = 2,
    kCallEnds = 3,
    kCounts = 4,
    kEnd = 5,
    kSums = 6,
    kHeapEvents = 7,
    kHeapPaths = 8,
    kHeapState = 9
};

constexpr bool is_about_heap(BlockType type) {
    return type >= BlockType::kHeapEvents && type <= BlockType::kHeapState;
}

struct BlockHeader {
    std::array<char, 4> sync = kSyncMarker;
    BlockType type{};
    uint32_t size = 0;  // of the columns that follow
    TrackId track = 0;
    Nanos from = 0;
    Nanos to = 0;
    uint32_t items = 0;  // events, call ends or counts
    uint32_t calls = 0;  // how many of the events are entries
    uint32_t checksum = 0;
    uint32_t header_checksum = 0;  // of the fields above
};
static_assert(sizeof(BlockHeader) == 48);

struct ColumnHeader {
    uint32_t size = 0;
    uint32_t stored_size = 0;  // equal to `size` if the column is not compressed
};

// The columns of an event block.
enum EventColumn : uint8_t {
    kContextColumn,
    kOpColumn,
    kDeltaColumn,
    kExtraColumn,
    kNoteColumn,
    kEventColumns
};

// What an event does. The first three are the values of Ending.
enum Op : uint16_t {
    kOpReturned,
    kOpUnwound,
    kOpUnfinished,
    kOpSwitch,
    kOpNote,
    kOpFarEnter,
    kOpOuterExit,
    kOpFirstEnter = 8
};
constexpr NameId kNearNames = 0x10000 - kOpFirstEnter;

// This delta says that the rest of the delta is in the extras.
constexpr uint8_t kLongDelta = 255;

// How a call ended, as a reader sees it. The first three are the values of Ending.
enum class Outcome : uint8_t {
    kReturned,
    kUnwound,
    kUnfinished,
    kDropped,  // a switch took it off its stack, so its end was never seen
    kUnknown,  // never stored
};

// Whether the call was seen to end, by a return or by unwinding.
constexpr bool is_finished(Outcome outcome) {
    return outcome == Outcome::kReturned || outcome == Outcome::kUnwound;
}

constexpr size_t kMaxNoteBytes = 1 << 20;
constexpr uint32_t kArgumentsNote = 1;
constexpr uint32_t kResultNote = 2;
constexpr uint32_t kSightingNote = 3;  // only in version 1
constexpr uint32_t kSampleNote = 4;
// Of a timed call of a demoted function: a varint, the number of calls from which it was chosen.
constexpr uint32_t kWeightNote = 5;
// Of a call that the call below it may not have made itself: a varint, the name of the counted function that
// did. Empty if the caller is unknown.
constexpr uint32_t kCallerNote = 6;

}  // namespace luge::trace
