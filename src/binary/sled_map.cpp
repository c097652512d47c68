// The entries of XRay's map. They can be misaligned.
#include "binary/sled_map.h"

#include "binary/byte_reader.h"

namespace luge::binary {
namespace {

struct MapEntry {
    uint64_t sled;
    uint64_t function;
    SledKind kind;
    uint8_t always_instrumented;
    uint8_t version;
    uint8_t unused[13];
};
static_assert(sizeof(MapEntry) == 32);

// From this version on, each address is relative to its own field.
constexpr uint8_t kRelativeVersion = 2;

}  // namespace

std::vector<Sled> read_sled_map(Bytes map, uint64_t address) {
    std::vector<Sled> sleds;
    for (size_t offset = 0; offset + sizeof(MapEntry) <= map.size(); offset += sizeof(MapEntry)) {
        auto entry = load<MapEntry>(map, offset);
        if (entry.kind > SledKind::kTypedEvent || entry.version > kRelativeVersion) continue;
        if (entry.version == kRelativeVersion) {
            entry.sled += address + offset + offsetof(MapEntry, sled);
            entry.function += address + offset + offsetof(MapEntry, function);
        }
        sleds.push_back({entry.sled, entry.function, entry.kind,
                         entry.version == kRelativeVersion ? address + offset : 0,
                         entry.always_instrumented != 0});
    }
    return sleds;
}

std::vector<Sled> read_sled_map(const ElfFile& file) {
    const Section* section = file.find_section("xray_instr_map");
    return section ? read_sled_map(section->bytes, section->address) : std::vector<Sled>();
}

}  // namespace luge::binary
