// Finds a frame's caller in a copy of a stack, by the rules in `.eh_frame`, which libdw reads.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "binary/elf_file.h"

namespace luge::binary {

// By DWARF numbers.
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
    explicit FrameRules(const ElfFile& file);
    ~FrameRules();

    // The address is the frame's, in the file. Nothing for the outermost frame, or if the copy ends first.
    std::optional<FrameRegisters> caller_of(const FrameRegisters& frame, uint64_t address,
                                            const StackCopy& stack);

private:
    struct Rules;
    std::unique_ptr<Rules> rules_;
};

}  // namespace luge::binary
