// The PLT entries that the x86-64 linkers write: `jmp *SLOT(%rip)`, after some optional preliminaries.
#include "binary/byte_reader.h"
#include "binary/imports.h"

namespace luge::binary {

std::optional<uint64_t> slot_of_plt_entry(const ElfFile& file, uint64_t address) {
    constexpr uint32_t kEndbr64 = 0xfa1e0ff3;
    constexpr uint16_t kMoveToR11d = 0xbb41;  // mold passes the entry's index that way
    constexpr uint8_t kBndPrefix = 0xf2;
    constexpr uint16_t kJumpThroughSlot = 0x25ff;

    ByteReader code(file.bytes_at(address), address);
    if (load<uint32_t>(code.rest()) == kEndbr64) code.take(4);
    if (load<uint16_t>(code.rest()) == kMoveToR11d) code.take(6);
    if (load<uint8_t>(code.rest()) == kBndPrefix) code.take(1);
    if (code.read<uint16_t>() != kJumpThroughSlot) return std::nullopt;
    auto displacement = code.read<int32_t>();
    if (!code.ok()) return std::nullopt;
    return code.address() + displacement;
}

}  // namespace luge::binary
