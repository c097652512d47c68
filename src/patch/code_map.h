// A survey of a module's code: its fragments, and for each byte how the rest of the module refers to it.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "binary/elf_file.h"
#include "binary/unwind_table.h"
#include "patch/instruction.h"
#include "patch/plan.h"

namespace luge::patch {

inline constexpr uint32_t kNowhere = UINT32_MAX;

// What is known of one byte of code.
enum Mark : uint8_t {
    kInstruction = 1,  // an instruction of a fragment starts here
    kCalled = 2,       // by a direct call, or named by a function's symbol
    kEntered = 4,      // through a jump table, by the unwinder, or by a branch of another function
    kPointedAt = 8,    // by a relocation, or by an instruction that computes the address
    kGuessed = 16,     // some constant equals the address, in a position-dependent program
    kAccessed = 32,    // as data
    kSled = 64,        // part of the space that XRay's runtime may write to
    kSpare = 128,      // padding that never runs, and that no patch has taken yet
};
inline constexpr uint8_t kAnyReference = kCalled | kEntered | kPointedAt | kGuessed | kAccessed;

// The code of one unwind table entry or symbol: a function, or a part that the compiler moved out of one.
struct Fragment {
    enum class Name : uint8_t { kNone, kFunction, kColdPart };

    uint32_t address = 0;
    uint32_t size = 0;
    uint32_t gap_end = 0;                 // where the next fragment starts, or the section ends
    uint32_t slack = 0;                   // bytes from gap_end on that lie between two sections
    binary::FrameDescription unwind;      // of size 0 if it has none
    uint32_t described_after = kNowhere;  // the address of the fragment before it in the unwind table
    Name name = Name::kNone;
    bool inferred = false;  // from a call to it; there is neither a symbol with a size nor an unwind entry

    SkipReason flaw = SkipReason::kNone;  // why none of its bytes may be changed
    bool starts_like_function = true;     // with only a return address on the stack
    bool may_have_own_calls = false;
    std::vector<Instruction> instructions;
    std::vector<uint32_t> constants;         // those of its constants that could be addresses of code
    std::vector<uint32_t> indirect_targets;  // its landing pads, and the entries of its jump tables
    std::vector<uint32_t> jump_tables;

    uint32_t owner = kNowhere;  // the index of the fragment with its function's entry, which may be itself

    uint32_t end() const { return address + size; }
    bool contains(uint64_t at) const { return at - address < size; }
};

class CodeMap {
public:
    // The file's segments must lie below 2 GiB.
    explicit CodeMap(const binary::ElfFile& file);

    const binary::ElfFile& file() const { return file_; }
    std::vector<Fragment>& fragments() { return fragments_; }  // by address, and none overlaps another
    const std::vector<Fragment>& fragments() const { return fragments_; }
    // The index of the fragment that holds an address, or kNowhere.
    uint32_t fragment_at(uint64_t address) const;
    bool in_plt(uint32_t address) const;

    // Threads may change the marks of different bytes at once. Bytes outside the code have none.
    bool has(uint64_t address, uint8_t marks) const {
        return covers(address) && (marks_[address - base_] & marks);
    }
    void mark(uint64_t address, uint8_t marks) {
        if (covers(address)) marks_[address - base_] |= marks;
    }
    void unmark(uint64_t address, uint8_t marks) {
        if (covers(address)) marks_[address - base_] &= ~marks;
    }
    bool covers(uint64_t address) const { return address - base_ < size_; }

private:
    void decode_fragment(Fragment& fragment);
    void index_fragments();
    void infer_fragments(const std::vector<CodeRange>& gaps);
    void mark_references_of(const Fragment& fragment);
    void mark_gap_references(CodeRange gap);
    void mark_data_references();
    void mark_sleds();

    const binary::ElfFile& file_;
    std::vector<CodeRange> plt_;
    std::vector<Fragment> fragments_;
    std::vector<uint32_t> starts_;  // of the fragments, for a compact search
    uint64_t base_ = 0;
    uint64_t size_ = 0;
    // From calloc, so that the pages for a hole between two ranges of code cost nothing.
    std::unique_ptr<uint8_t[], decltype(&std::free)> marks_{nullptr, &std::free};
};

}  // namespace luge::patch
