// The System V rules for which argument goes where, and for where a result is.
#pragma once

#include <optional>
#include <vector>

#include "binary/debug_info.h"
#include "binary/place.h"

namespace luge::binary {

// How values of one type are passed.
struct Passing {
    enum class Way : uint8_t {
        kUnknown,
        kRegisters,  // or the stack, once they have run out
        kMemory,
        kWideReal,   // in memory as an argument, and in the x87's register as a result
        kReference,  // copying it takes a constructor
    };
    enum class Word : uint8_t { kPadding, kInteger, kReal, kRestOfReal };

    Way way = Way::kUnknown;
    std::vector<Word> words;  // for kRegisters
    uint64_t size = kWordBytes;
    uint64_t alignment = kWordBytes;
};

Passing passing_of(Dwarf_Die type, DebugInfo& debug_info);

// Hands out the registers and the stack for one call, from its first argument on.
class ArgumentAllocator {
public:
    Object take(const Passing& passing);
    Object take_word(Passing::Word word) { return take({Passing::Way::kRegisters, {word}}); }
    bool has_registers_for(const Passing& passing) const;
    uint64_t stack_bytes() const { return stack_bytes_; }

private:
    uint8_t integers_ = 0;
    uint8_t reals_ = 0;
    uint64_t stack_bytes_ = 0;
};

Object result_of(const Passing& passing);

// DWARF's numbers for the registers.
inline constexpr unsigned kFramePointer = 6;
inline constexpr unsigned kStackPointer = 7;
inline constexpr unsigned kFirstVectorRegister = 17;
inline constexpr unsigned kDwarfRegisters = kFirstVectorRegister + 16;

// What a register holds at a function's entry. Only those for arguments and the stack pointer are known.
Object register_at_entry(uint64_t dwarf_number);

}  // namespace luge::binary
