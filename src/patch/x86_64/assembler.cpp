// The few encodings that stubs need, and the rewriting of displaced instructions.
#include "patch/x86_64/assembler.h"

#include <cstring>

#include "patch/x86_64/decoder.h"

namespace luge::patch {
namespace {

// The operations of opcode 0xff.
constexpr uint8_t kJumpOperation = 4;
constexpr uint8_t kPushOperation = 6;

}  // namespace

void Assembler::add_row(uint32_t address, int32_t depth, bool is_copy) {
    address_ = address;
    depth_ = depth;
    std::vector<channel::UnwindRow>& rows = part_.plan.unwind_rows;
    if (!rows.empty() && rows.back().stub_offset == here()) rows.pop_back();
    if (rows.empty() || rows.back().address != address || rows.back().stack_depth != depth ||
        (rows.back().is_copy != 0) != is_copy)
        rows.push_back({here(), address, static_cast<int16_t>(depth), is_copy});
}

uint32_t Assembler::field(uint32_t value) {
    uint32_t offset = here();
    code_.resize(offset + sizeof value);
    std::memcpy(&code_[offset], &value, sizeof value);
    return offset;
}

void Assembler::field_to_module(uint32_t address, uint32_t bytes_after) {
    part_.plan.relative_fields.push_back(field(address - (here() + 4 + bytes_after)));
}

void Assembler::align(uint32_t boundary) {
    code_.resize((here() + boundary - 1) / boundary * boundary, 0xcc);
}

void Assembler::move_stack(int32_t deeper) {
    // lea -deeper(%rsp), %rsp
    if (-deeper >= INT8_MIN && -deeper <= INT8_MAX) {
        bytes({0x48, 0x8d, 0x64, 0x24, static_cast<uint8_t>(-deeper)});
    } else {
        bytes({0x48, 0x8d, 0xa4, 0x24});
        field(-deeper);
    }
    deepen(deeper);
}

void Assembler::push(uint8_t number) {
    if (number >= 8) bytes({0x41});
    bytes({static_cast<uint8_t>(0x50 + number % 8)});
    deepen(8);
}

void Assembler::pop(uint8_t number) {
    bytes({static_cast<uint8_t>(0x58 + number)});
    deepen(-8);
}

uint32_t Assembler::push_value(uint32_t value) {
    bytes({0x68});
    uint32_t offset = field(value);
    deepen(8);
    return offset;
}

void Assembler::push_from(uint32_t module_address) {
    bytes({0xff, 0x35});
    field_to_module(module_address, 0);
    deepen(8);
}

void Assembler::push_target_of(const Instruction& indirect_jump) {
    with_operand_of(indirect_jump, kPushOperation);
    deepen(8);
}

void Assembler::call_routine(uint8_t slot, int32_t popped) {
    bytes({0xff, 0x15});
    part_.routine_fields.push_back(field(slot * 8 - (here() + 4)));
    deepen(-popped);
}

void Assembler::jump_to_module(uint32_t address, uint8_t condition) {
    code_.resize(jump_within(condition));
    field_to_module(address, 0);
}

uint32_t Assembler::jump_within(uint8_t condition) {
    if (condition == kAlways)
        bytes({0xe9});
    else
        bytes({0x0f, static_cast<uint8_t>(0x80 | condition)});
    return field(0);
}

uint32_t Assembler::jump_if_target_is(const Instruction& indirect_jump, uint32_t address) {
    move_stack(kRedZone);
    push(kRax);
    push(kRcx);
    const int32_t saved_depth = depth_;
    push_target_of(indirect_jump);
    pop(kRcx);
    bytes({0x48, 0xf7, 0xd1});  // not %rcx
    bytes({0x48, 0x8d, 0x05});  // lea ADDRESS+1(%rip), %rax
    field_to_module(address + 1, 0);
    bytes({0x48, 0x8d, 0x0c, 0x08});  // lea (%rax,%rcx), %rcx: the difference
    bytes({0xe3, 0x05});              // jrcxz, over the next jump
    uint32_t miss = jump_within();
    auto restore = [&] {
        stand_for(indirect_jump.address, saved_depth);
        pop(kRcx);
        pop(kRax);
        move_stack(-kRedZone);
    };
    restore();
    uint32_t hit = jump_within();
    link(miss, here());
    restore();
    return hit;
}

void Assembler::link(uint32_t jump_field, uint32_t destination) {
    uint32_t displacement = destination - (jump_field + 4);
    std::memcpy(&code_[jump_field], &displacement, sizeof displacement);
}

uint32_t Assembler::short_jump_within(uint8_t opcode) {
    bytes({opcode, 0});
    return here() - 1;
}

void Assembler::link_short(uint32_t jump_field, uint32_t destination) {
    code_[jump_field] = static_cast<uint8_t>(destination - (jump_field + 1));
}

uint8_t Assembler::condition_of(const Instruction& branch) const {
    return branch.flow == Flow::kJump ? kAlways : Details(file_, branch.address).instruction.opcode & 0x0f;
}

void Assembler::copy(const Instruction& instruction) {
    binary::Bytes original = file_.bytes_at(instruction.address).first(instruction.size);
    if (instruction.relative_at != 0) {
        code_.insert(code_.end(), original.begin(), original.begin() + instruction.relative_at);
        original = original.subspan(instruction.relative_at + 4);
        field_to_module(instruction.target, original.size());
    }
    code_.insert(code_.end(), original.begin(), original.end());
}

// Writes another operation of opcode 0xff on the operand of an indirect jump or call, allowing for the depth.
void Assembler::with_operand_of(const Instruction& indirect, uint8_t operation) {
    Details details(file_, indirect.address);
    const auto& raw = details.instruction.raw;
    binary::Bytes original = file_.bytes_at(indirect.address).first(indirect.size);
    for (size_t index = 0; index < raw.prefix_count; index++) {
        uint8_t prefix = original[index];
        bool is_rex = (prefix & 0xf0) == 0x40 && index + 1 == raw.prefix_count;
        if (is_rex || prefix == 0x64 || prefix == 0x65 || prefix == 0x67)
            bytes({prefix});  // %fs, %gs, addr32
    }
    const ZydisDecodedOperandMem* memory = details.memory_at(0);
    bool on_stack = memory && whole(memory->base) == ZYDIS_REGISTER_RSP;
    uint8_t mode = on_stack ? 2 : raw.modrm.mod;
    bytes({0xff, static_cast<uint8_t>(mode << 6 | operation << 3 | raw.modrm.rm)});
    if (on_stack) {
        bytes({original[raw.sib.offset]});
        field(memory->disp.value + depth_);
    } else if (indirect.relative_at != 0) {
        field_to_module(indirect.target, 0);
    } else {
        code_.insert(code_.end(), original.begin() + raw.modrm.offset + 1, original.end());
    }
}

void Assembler::imitate_call(const Instruction& call) {
    bytes({0xff, 0x35});  // push SLOT(%rip)
    uint32_t slot_field = field(0);
    deepen(8);
    if (call.flow == Flow::kCall)
        jump_to_module(call.target);
    else
        with_operand_of(call, kJumpOperation);
    align(8);
    link(slot_field, here());
    part_.plan.absolute_fields.push_back(field(call.end()));
    field(0);
}

}  // namespace luge::patch
