// The bytes that XRay's logs share, and the records of a basic one. In real logs, what is unused is not zero.
#pragma once

#include <cstdint>
#include <string_view>

namespace luge::formats::xray {

enum class Mode : uint16_t { kBasic, kFlightRecorder };

constexpr uint16_t kBasicVersion = 3;
constexpr uint16_t kFlightRecorderVersion = 5;
constexpr uint16_t kFirstVersionWithPid = 3;

struct Header {
    uint16_t version = kBasicVersion;
    Mode mode = Mode::kBasic;
    uint32_t clock_flags = 3;  // its rate is constant, and it does not stop
    uint64_t ticks_per_second = 1'000'000'000;
    uint64_t buffer_bytes = 0;  // of the flight recorder
    uint64_t unused = 0;
};

enum class Step : uint8_t { kEntry, kExit, kTailExit, kEntryWithArgument };

enum class RecordType : uint16_t { kFunction, kArgument };

struct FunctionRecord {
    RecordType type = RecordType::kFunction;
    uint8_t cpu = 0;
    Step step = Step::kEntry;
    uint32_t function = 0;
    uint64_t ticks = 0;
    uint32_t tid = 0;
    uint32_t pid = 0;
    uint64_t unused = 0;
};

struct ArgumentRecord {
    RecordType type = RecordType::kArgument;
    uint16_t padding = 0;
    uint32_t function = 0;
    uint32_t tid = 0;
    uint32_t pid = 0;
    uint64_t value = 0;
    uint64_t unused = 0;
};

static_assert(sizeof(Header) == 32 && sizeof(FunctionRecord) == 32 && sizeof(ArgumentRecord) == 32);

// The suffixes of the maps that Luge writes beside an exported log.
constexpr std::string_view kYamlMapSuffix = ".map.yaml";
constexpr std::string_view kElfMapSuffix = ".map.elf";

}  // namespace luge::formats::xray
