// Finds a frame's caller in a copy of a stack, by the rules in `.eh_frame`.
//
// The rules are evaluated here, and not by libdwfl's unwinder, for two reasons. A frame in one of Luge's
// stubs must be corrected between two steps, and libdwfl takes registers only at the start of a walk. And
// this code is faster. Over 3,000 stacks of cc1plus, of 29 frames on average, one took 5 µs of an AMD EPYC's
// time here, 10 µs with the rules read by libdw 0.188, and 15 µs with libdwfl.
#pragma once

#include <array>
#include <optional>
#include <unordered_map>

#include "binary/unwind_table.h"

namespace luge::binary {

// The registers of one frame, by their DWARF numbers.
struct FrameRegisters {
    static constexpr size_t kStackPointer = 7;
    static constexpr size_t kAddress = 16;

    std::array<uint64_t, kAddress + 1> values{};
    bool was_interrupted = true;  // or else its address is one to return to, which lies behind a call

    uint64_t address_within() const { return values[kAddress] - (was_interrupted ? 0 : 1); }
};

struct StackCopy {
    uint64_t address = 0;
    Bytes bytes;

    std::optional<uint64_t> word_at(uint64_t at) const;
};

// Not safe from several threads. The file must outlive it.
class FrameRules {
public:
    explicit FrameRules(const ElfFile& file) : index_(file) {}

    // `address` is that of the frame's code, in the file. Returns nothing for the outermost frame, or if the
    // copy of the stack ends before the return address.
    std::optional<FrameRegisters> caller_of(const FrameRegisters& frame, uint64_t address,
                                            const StackCopy& stack);

private:
    // As much of an UnwindRule as a walk needs.
    struct Rule {
        FrameRow row;
        Bytes frame_expression;
        bool is_signal_frame = false;
        std::vector<std::pair<uint8_t, RegisterRule>> changed_registers;
    };

    std::optional<Rule> read_rule(uint64_t address) const;

    UnwindIndex index_;
    std::unordered_map<uint64_t, std::optional<Rule>> by_address_;
};

// The code of one frame: the rules of its file, and its address there. Code that was made at run time has no
// rules, and is taken to keep a frame pointer.
struct FrameCode {
    FrameRules* rules = nullptr;
    uint64_t address = 0;
};

std::optional<FrameRegisters> caller_by_frame_pointer(const FrameRegisters& frame, const StackCopy& stack);

// Walks a stack from the innermost frame outwards. `visit` takes a frame's registers, which it may correct,
// and its depth. It returns the frame's code, or nothing to end the walk.
template <typename Visit>
void unwind(FrameRegisters frame, const StackCopy& stack, size_t most_frames, Visit visit) {
    for (size_t depth = 0; depth < most_frames; depth++) {
        const std::optional<FrameCode> code = visit(frame, depth);
        if (!code) return;
        const std::optional<FrameRegisters> caller = code->rules != nullptr
                                                         ? code->rules->caller_of(frame, code->address, stack)
                                                         : caller_by_frame_pointer(frame, stack);
        if (!caller) return;
        frame = *caller;
    }
}

}  // namespace luge::binary
