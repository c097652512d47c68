// Writes stub code into a plan, with the fields that the runtime completes and the rows for unwinding.
#pragma once

#include <initializer_list>

#include "binary/elf_file.h"
#include "patch/instruction.h"
#include "patch/plan.h"

namespace luge::patch {

// A jump that stands for a moved sled, and is to lead to its copy.
struct SledJump {
    uint32_t sled;
    uint32_t field;
    uint32_t next_copy;  // the offset of the instruction behind the sled, if that is redirected; or 0
};

// The plan for a run of functions, with stub offsets that start at 0. Its offset among the module's stubs
// is a multiple of the cache line's size.
struct PlanPart {
    Plan plan;
    std::vector<uint32_t> routine_fields;  // displacements to the routine table, as if that were at offset 0
    std::vector<SledJump> sled_jumps;
};

// Registers, as instructions number them.
inline constexpr uint8_t kRax = 0;
inline constexpr uint8_t kRcx = 1;

class Assembler {
public:
    static constexpr int32_t kRedZone = 128;
    static constexpr uint8_t kAlways = 0xff;  // in place of a condition

    Assembler(const binary::ElfFile& file, PlanPart& part)
        : file_(file), part_(part), code_(part.plan.stubs) {}

    uint32_t here() const { return code_.size(); }
    // The code from here on stands for the original just before `address`, with a stack `depth` bytes deeper.
    void stand_for(uint32_t address, int32_t depth = 0) { add_row(address, depth, false); }
    // The code from here on is the program's instruction at `address`.
    void begin_copy_of(uint32_t address) { add_row(address, 0, true); }

    void bytes(std::initializer_list<uint8_t> list) { code_.insert(code_.end(), list); }
    uint32_t field(uint32_t value);  // returns its offset
    void demotion_field(channel::DemotionField::Kind kind) {
        part_.plan.demotion_fields.push_back({field(0), kind});
    }
    void align(uint32_t boundary);  // only where control does not pass

    // Instructions that move the stack pointer. Each adds an unwind row for the new depth.
    void move_stack(int32_t deeper);
    void push(uint8_t number);
    void pop(uint8_t number);
    uint32_t push_value(uint32_t value);  // returns the field's offset
    void push_demotion_field(channel::DemotionField::Kind kind) {
        part_.plan.demotion_fields.push_back({push_value(0), kind});
    }
    void push_from(uint32_t module_address);
    void push_target_of(const Instruction& indirect_jump);
    void call_routine(uint8_t slot, int32_t popped);

    void jump_to_module(uint32_t address, uint8_t condition = kAlways);
    // Writes a jump within the stubs, and returns the offset of its field for link().
    uint32_t jump_within(uint8_t condition = kAlways);
    // Writes a jump that is taken if `indirect_jump` would go to the address, and returns a field for link().
    // The comparison changes no register or flag.
    uint32_t jump_if_target_is(const Instruction& indirect_jump, uint32_t address);
    void link(uint32_t jump_field, uint32_t destination);
    // Writes a two-byte jump, and returns its field for link_short(). The destination must be within reach.
    uint32_t short_jump_within(uint8_t opcode);
    void link_short(uint32_t jump_field, uint32_t destination);

    uint8_t condition_of(const Instruction& branch) const;
    void copy(const Instruction& instruction);  // any but a direct branch or a call
    // Pushes the original return address and jumps.
    void imitate_call(const Instruction& call);

private:
    void add_row(uint32_t address, int32_t depth, bool is_copy);
    void field_to_module(uint32_t address, uint32_t bytes_after);
    void with_operand_of(const Instruction& indirect, uint8_t operation);
    void deepen(int32_t bytes) { stand_for(address_, depth_ + bytes); }

    const binary::ElfFile& file_;
    PlanPart& part_;
    std::vector<uint8_t>& code_;
    uint32_t address_ = 0;
    int32_t depth_ = 0;
};

}  // namespace luge::patch
