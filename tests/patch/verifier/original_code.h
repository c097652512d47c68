// A module as it is before patching: its instructions, and every address that control can be sent to.
#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "patch/plan.h"
#include "patch/verifier/elf_reader.h"

namespace luge::verifier {

enum class Kind : uint8_t {
    kPlain,
    kNop,
    kBreakpoint,
    kTrap,
    kMarker,  // endbr64, or the signature that clang's -fsanitize=function puts at an entry
    kSystemCall,
    kReturn,
    kJump,
    kConditional,
    kIndirectJump,
    kCall,
};

struct Step {
    uint32_t address;
    uint32_t destination;  // of a direct branch or call
    uint8_t size;
    Kind kind;

    uint32_t end() const { return address + size; }
    bool is_filler() const { return kind == Kind::kNop || kind == Kind::kBreakpoint; }
    bool ends_flow() const {
        return kind == Kind::kTrap || kind == Kind::kReturn || kind == Kind::kJump ||
               kind == Kind::kIndirectJump;
    }
};

struct Target {
    enum class Way : uint8_t {
        kBranch,
        kTable,     // perhaps: `source` computes the address of what could be a jump table
        kConstant,  // perhaps: some word of data has this value
        kCertain,   // by a call, a symbol, a pointer or the unwinder
    };

    uint32_t address;
    uint32_t source;  // 0 if it is not an instruction
    Way way;
};

class OriginalCode {
public:
    // The plan only tells the sweep where to start afresh, in code that has no unwind entry.
    OriginalCode(const std::filesystem::path& path, const patch::Plan& plan);

    const ElfReader& file() const { return file_; }
    const Step* step_at(uint64_t address) const;
    const Step* step_over(uint64_t address) const;  // the one that holds the byte
    std::span<const Step> steps_in(patch::CodeRange range) const;

    std::span<const Target> targets_in(patch::CodeRange range) const;

private:
    void sweep(const ElfReader::Section& section, const std::vector<uint64_t>& boundaries);
    void note(const ZydisDecodedInstruction& info, uint32_t address);
    std::optional<uint64_t> checked_index(const Step& table_address) const;
    void read_tables();
    void read_constants();
    void add_target(uint64_t address, uint32_t source, Target::Way way);

    ElfReader file_;
    uint64_t code_start_ = UINT64_MAX;
    uint64_t code_end_ = 0;
    std::vector<Step> steps_;      // by address
    std::vector<Target> targets_;  // by address
    std::vector<Target> data_addresses_;
    // By the instruction that computes the table's address.
    std::unordered_map<uint32_t, uint64_t> least_table_sizes_;
};

}  // namespace luge::verifier
