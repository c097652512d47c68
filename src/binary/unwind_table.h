// Reads `.eh_frame`, which survives stripping and gives the range and the frame layout of compiled code.
//
// libdw cannot serve the planner, which needs a list of all entries, each with its range and its exception
// table: dwarf_next_cfi() splits the section, but leaves every entry's encoded fields to its caller. Nothing
// here keeps state between calls, so the planner runs it on all cores at once.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "binary/elf_file.h"

namespace luge::binary {

// One FDE, with what it needs of its CIE.
struct FrameDescription {
    uint64_t address = 0;
    uint64_t size = 0;
    uint64_t exception_table = 0;  // its address, or 0
    bool signal_frame = false;
    uint64_t code_alignment = 1;
    int64_t data_alignment = 0;
    uint64_t return_column = 0;
    Bytes initial_instructions;
    Bytes instructions;
};

// How to find the frame's address (the CFA), from `address` up to the next row's.
struct FrameRow {
    static constexpr uint32_t kComputed = UINT32_MAX;

    uint64_t address = 0;
    uint32_t base = kComputed;  // a DWARF register number
    int64_t offset = 0;
    bool outermost = false;  // there is no return address

    bool same_rule(const FrameRow& other) const {
        return base == other.base && offset == other.offset && outermost == other.outermost;
    }
};

// How to find the value that a register had in the caller.
struct RegisterRule {
    enum class Kind : uint8_t {
        kUnchanged,
        kUndefined,
        kAtOffset,  // from the CFA
        kIsOffset,
        kInRegister,
        kAtExpression,  // which starts with the CFA on its stack
        kIsExpression,
    };
    Kind kind = Kind::kUnchanged;
    uint32_t other_register = 0;
    int64_t offset = 0;
    Bytes expression;
};

// All that the table says about one instruction.
struct UnwindRule {
    static constexpr size_t kColumns = 17;  // the general registers and the return address

    FrameRow row;
    Bytes frame_expression;  // gives the CFA, with FrameRow::kComputed
    std::array<RegisterRule, kColumns> registers;
};

// In the order of the table. A damaged entry is left out, and a damaged length ends the table.
std::vector<FrameDescription> read_unwind_table(const ElfFile& file);
std::vector<FrameDescription> read_unwind_table(Bytes table, uint64_t address);

// Finds the description of one address. It reads the whole table only if the linker has left no sorted list
// of the entries, as in a static program. The file must outlive it.
class UnwindIndex {
public:
    explicit UnwindIndex(const ElfFile& file);

    std::optional<FrameDescription> find(uint64_t address) const;

private:
    std::optional<FrameDescription> last_up_to(uint64_t address) const;

    const ElfFile& file_;
    Bytes sorted_entries_;
    std::vector<FrameDescription> descriptions_;  // by address; empty if there are sorted entries
};

// Replaces `rows` by at least one, the first at the description's address. False if it is damaged.
bool read_frame_rows(const FrameDescription& description, std::vector<FrameRow>& rows);
// Gives each rule in turn, up to any damage.
void visit_unwind_rules(const FrameDescription& description,
                        const std::function<void(const UnwindRule&)>& visit);
// Nothing if the description is damaged before that address.
std::optional<UnwindRule> read_unwind_rule(const FrameDescription& description, uint64_t address);

}  // namespace luge::binary
