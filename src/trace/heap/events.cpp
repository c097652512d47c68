#include "trace/heap/events.h"

#include <array>

#include "trace/block.h"
#include "trace/varint.h"

namespace luge::trace {
namespace {

enum HeapColumn : uint8_t { kKinds, kTicks, kAddresses, kSizes, kPaths, kColumns };

constexpr unsigned kPoolShift = 4;
constexpr uint64_t kLow48 = (uint64_t{1} << 48) - 1;

bool has_size(const HeapEvent& event) {
    return has_path(event.action) || (has_ranges(event.pool) && event.action != HeapAction::kRestore);
}

}  // namespace

void append_heap_events(std::string& out, BlockHeader header, std::span<const HeapEvent> events) {
    thread_local std::array<std::string, kColumns> columns;
    std::array<char*, kColumns> ends{};
    for (size_t column = 0; column < kColumns; column++) {
        const size_t most = events.size() * protozero::max_varint_length;
        if (columns[column].size() < most) columns[column].resize(most);
        ends[column] = columns[column].data();
    }
    auto add = [&](HeapColumn column, uint64_t value) {
        ends[column] += protozero::write_varint(ends[column], value);
    };
    HeapEvent previous;
    for (const HeapEvent& event : events) {
        *ends[kKinds]++ = static_cast<char>(static_cast<unsigned>(event.action) |
                                            static_cast<unsigned>(event.pool) << kPoolShift);
        add(kTicks, static_cast<uint64_t>(event.ticks - previous.ticks) & kLow48);
        add(kAddresses, protozero::encode_zigzag64(static_cast<int64_t>(event.address - previous.address)));
        if (has_size(event)) add(kSizes, event.size);
        if (has_path(event.action)) add(kPaths, event.path);
        previous = event;
    }
    auto bytes = [&](HeapColumn column) { return std::string_view(columns[column].data(), ends[column]); };
    header.type = BlockType::kHeapEvents;
    header.items = events.size();
    append_block(out, header,
                 {{bytes(kKinds)},
                  {bytes(kTicks), Column::kNoisy},
                  {bytes(kAddresses)},
                  {bytes(kSizes)},
                  {bytes(kPaths)}});
}

void decode_heap_events(const BlockHeader& header, std::string_view payload, int64_t near,
                        std::vector<HeapEvent>& events) {
    thread_local std::array<std::string, kColumns> storage;
    auto column = [&](HeapColumn index) { return unpack_column(payload, index, storage[index]); };
    const std::string_view kinds = column(kKinds);
    if (kinds.size() != header.items || kinds.empty() || kinds.size() > kMostHeapEvents)
        throw DamagedBlock("a block has a wrong number of heap events");
    VarintReader ticks(column(kTicks));
    VarintReader addresses(column(kAddresses));
    VarintReader sizes(column(kSizes));
    VarintReader paths(column(kPaths));
    events.resize(kinds.size());
    const int64_t first = ticks_near(near, ticks.read(kLow48));
    uint64_t elapsed = 0;
    uint64_t address = 0;
    for (size_t index = 0; index < kinds.size(); index++) {
        const auto kind = static_cast<uint8_t>(kinds[index]);
        HeapEvent& event = events[index];
        event.action = static_cast<HeapAction>(kind % (1 << kPoolShift));
        event.pool = static_cast<Pool>(kind >> kPoolShift);
        if (index > 0) elapsed += ticks.read(kLow48);
        if (event.action > HeapAction::kCommit || kind >> kPoolShift >= kPools || elapsed > kLow48)
            throw DamagedBlock("a heap event is malformed");
        event.ticks = first + static_cast<int64_t>(elapsed);
        event.address = address += protozero::decode_zigzag64(addresses.read());
        event.size = has_size(event) ? sizes.read() : 0;
        event.path = has_path(event.action) ? paths.read(UINT32_MAX) : 0;
    }
}

}  // namespace luge::trace
