#include "runtime/x86_64/routine_frames.h"

#include <elf.h>

#include "runtime/bytes.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("hidden")]] const uint8_t __ehdr_start[];

namespace luge::runtime {
namespace {

enum : uint8_t {
    kNop = 0x00,
    kAdvance1 = 0x02,
    kAdvance2 = 0x03,
    kRememberState = 0x0a,
    kRestoreState = 0x0b,
    kDefineCfaRegister = 0x0d,
    kDefineCfaOffset = 0x0e,
    kAdvance = 0x40,  // kAdvance, kOffset and kRestore have an operand in their low bits
    kOffset = 0x80,
    kRestore = 0xc0,
    kOperandBits = 0x3f,
    kRcxColumn = 2,
    kRbxColumn = 3,
};

struct SearchTable {  // .eh_frame_hdr, as linkers encode it
    uint8_t encodings[4];
    int32_t frames;
    uint32_t count;
};

struct SearchEntry {
    int32_t function;  // both from the table's start
    int32_t description;
};

struct [[gnu::packed]] Description {  // an FDE, which its rules follow
    uint32_t length;
    uint32_t cie;
    int32_t function;
    uint32_t function_size;
    uint8_t augmentation_size;
};

const uint8_t* search_table() {
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(__ehdr_start);
    const auto* segments = reinterpret_cast<const Elf64_Phdr*>(__ehdr_start + header->e_phoff);
    for (unsigned index = 0; index < header->e_phnum; index++)
        if (segments[index].p_type == PT_GNU_EH_FRAME) return __ehdr_start + segments[index].p_vaddr;
    return nullptr;
}

uint32_t take_number(const uint8_t*& next) {
    uint32_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        number |= (*next & 0x7fU) << shift;
        if (*next++ < 0x80) return number;
    }
}

RoutineFrame follow_rules(const uint8_t* description, uintptr_t routine, uintptr_t address) {
    const auto head = load<Description>(description);
    RoutineFrame frame{routine, sizeof(uintptr_t), 0, 0};
    RoutineFrame remembered = frame;
    const uint8_t* end = description + sizeof head.length + head.length;
    for (const uint8_t* next = description + sizeof head; next < end && routine <= address;) {
        const uint8_t operand = *next & kOperandBits;
        const uint8_t rule = *next > kOperandBits ? *next - operand : *next;
        next++;
        if (rule == kAdvance) {
            routine += operand;
        } else if (rule == kAdvance1 || rule == kAdvance2) {
            routine += rule == kAdvance1 ? *next : load<uint16_t>(next);
            next += rule == kAdvance1 ? 1 : 2;
        } else if (rule == kOffset || rule == kRestore) {
            const uint32_t distance = rule == kOffset ? take_number(next) * sizeof(uintptr_t) : 0;
            if (operand == kRcxColumn) frame.rcx = distance;
            if (operand == kRbxColumn) frame.rbx = distance;
        } else if (rule == kDefineCfaOffset) {
            frame.stack_pointer = take_number(next);
        } else if (rule == kDefineCfaRegister) {
            take_number(next);  // %rbx still equals the stack pointer wherever a routine can fault
        } else if (rule == kRememberState) {
            remembered = frame;
        } else if (rule == kRestoreState) {
            frame = remembered;
        } else if (rule != kNop) {
            return {};
        }
    }
    return frame;
}

}  // namespace

RoutineFrame frame_of_routine(uintptr_t address) {
    const uint8_t* table = search_table();
    if (table == nullptr) return {};
    const auto* entries = reinterpret_cast<const SearchEntry*>(table + sizeof(SearchTable));
    for (uint32_t index = load<SearchTable>(table).count; index-- > 0;) {
        const auto function = reinterpret_cast<uintptr_t>(table + entries[index].function);
        if (function > address) continue;
        const uint8_t* description = table + entries[index].description;
        if (address - function >= load<Description>(description).function_size) break;
        return follow_rules(description, function, address);
    }
    return {};
}

}  // namespace luge::runtime
