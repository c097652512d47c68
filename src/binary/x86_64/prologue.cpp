// Only instructions that move bytes are understood. Whatever any other one writes becomes unknown.
#include "binary/x86_64/prologue.h"

#include <Zydis/Zydis.h>

#include <algorithm>

namespace luge::binary {
namespace {

using Bank = Register::Bank;
using Byte = Object::Byte;
using Operand = ZydisDecodedOperand;

constexpr size_t kMostInstructions = 2000;
constexpr uint64_t kMostCopiedBytes = 1024;
constexpr uint64_t kWideRealBytes = 10;
// DWARF's numbers for the registers that memcpy takes.
constexpr unsigned kCopyTo = 5;
constexpr unsigned kCopyFrom = 4;
constexpr unsigned kCopySize = 1;

struct Instruction {
    ZydisDecodedInstruction decoded{};
    std::array<Operand, ZYDIS_MAX_OPERAND_COUNT> operands{};

    bool decode(Bytes code, uint64_t offset) {
        ZydisDecoder decoder;
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
        return offset < code.size() &&
               ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, &code[offset], code.size() - offset, &decoded,
                                                   operands.data()));
    }
    bool is(ZydisMnemonic mnemonic) const { return decoded.mnemonic == mnemonic; }
    bool writes(ZydisRegister which) const {
        return operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER && operands[0].reg.value == which &&
               (operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    }
    std::optional<int64_t> immediate() const {
        if (decoded.operand_count_visible != 2 || operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            return std::nullopt;
        return operands[1].imm.value.s;
    }
    // A large frame is touched page by page as it grows.
    bool probes_stack() const {
        return immediate() == 0 && operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
               operands[0].mem.base == ZYDIS_REGISTER_RSP && operands[0].mem.disp.value == 0;
    }
    bool moves() const {
        constexpr std::array kMoves = {
            ZYDIS_MNEMONIC_MOV,     ZYDIS_MNEMONIC_MOVZX,   ZYDIS_MNEMONIC_MOVSX,   ZYDIS_MNEMONIC_MOVSXD,
            ZYDIS_MNEMONIC_MOVD,    ZYDIS_MNEMONIC_MOVQ,    ZYDIS_MNEMONIC_MOVSS,   ZYDIS_MNEMONIC_MOVSD,
            ZYDIS_MNEMONIC_MOVAPS,  ZYDIS_MNEMONIC_MOVUPS,  ZYDIS_MNEMONIC_MOVAPD,  ZYDIS_MNEMONIC_MOVUPD,
            ZYDIS_MNEMONIC_MOVDQA,  ZYDIS_MNEMONIC_MOVDQU,  ZYDIS_MNEMONIC_MOVLPS,  ZYDIS_MNEMONIC_MOVLPD,
            ZYDIS_MNEMONIC_VMOVD,   ZYDIS_MNEMONIC_VMOVQ,   ZYDIS_MNEMONIC_VMOVSS,  ZYDIS_MNEMONIC_VMOVSD,
            ZYDIS_MNEMONIC_VMOVAPS, ZYDIS_MNEMONIC_VMOVUPS, ZYDIS_MNEMONIC_VMOVAPD, ZYDIS_MNEMONIC_VMOVUPD,
            ZYDIS_MNEMONIC_VMOVDQA, ZYDIS_MNEMONIC_VMOVDQU, ZYDIS_MNEMONIC_VMOVLPS, ZYDIS_MNEMONIC_VMOVLPD};
        return decoded.operand_count_visible == 2 && std::ranges::count(kMoves, decoded.mnemonic) > 0;
    }
};

std::optional<unsigned> dwarf_number(ZydisRegister which) {
    constexpr std::array<unsigned, 8> kOldest = {0, 2, 1, 3, 7, 6, 4, 5};
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, which);
    const unsigned id = static_cast<uint8_t>(ZydisRegisterGetId(whole));
    if (ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64) return id < kOldest.size() ? kOldest[id] : id;
    if (ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_ZMM && kFirstVectorRegister + id < kDwarfRegisters)
        return kFirstVectorRegister + id;
    return std::nullopt;
}

bool is_second_byte(ZydisRegister which) { return which >= ZYDIS_REGISTER_AH && which <= ZYDIS_REGISTER_BH; }

Object first_bytes(const Object& object, uint64_t size) {
    std::vector<Byte> bytes(size);
    for (uint64_t index = 0; index < size; index++) bytes[index] = object.byte(index);
    return Object(std::move(bytes));
}

// The return address and what lies below it are the function's own.
bool is_in_frame(const Pointer& address) {
    return address.is_on_stack() &&
           (address.base.bank == Bank::kAlignedFrame || address.offset < static_cast<int32_t>(kWordBytes));
}

// A compiler may put off making the frame until a branch needs it, or make it in a loop.
bool makes_frame_later(Bytes code, uint64_t offset, bool has_frame) {
    for (Instruction each; each.decode(code, offset); offset += each.decoded.length) {
        if (each.is(ZYDIS_MNEMONIC_PUSH) && !has_frame) return true;
        if (each.is(ZYDIS_MNEMONIC_SUB) && each.writes(ZYDIS_REGISTER_RSP) &&
            (!has_frame || each.immediate().value_or(INT64_MAX) > static_cast<int64_t>(kWordBytes)))
            return true;
    }
    return false;
}

}  // namespace

class Prologue::Machine {
public:
    Machine(Prologue& result, bool is_optimised)
        : result_(result), registers_(result.registers_), is_optimised_(is_optimised) {}

    // Returns false if nothing can be known of what follows.
    bool run(const Instruction& instruction) {
        const Operand& to = instruction.operands[0];
        const Operand& from = instruction.operands[1];
        const std::optional<int64_t> immediate = instruction.immediate();
        if (instruction.is(ZYDIS_MNEMONIC_NOP) || instruction.probes_stack()) return true;
        if (instruction.is(ZYDIS_MNEMONIC_CALL)) return copy_memory();
        note_uses(instruction);
        if (instruction.decoded.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE ||
            instruction.decoded.meta.category == ZYDIS_CATEGORY_STRINGOP)
            return false;
        if (instruction.moves()) {
            const bool goes_on = write(to, read(from));
            if (instruction.writes(ZYDIS_REGISTER_EDX) && immediate) copy_size_ = immediate;
            return goes_on;
        }
        // What is pushed is a saved register, or only makes room.
        if (instruction.is(ZYDIS_MNEMONIC_PUSH)) {
            registers_[kStackPointer] = moved(registers_[kStackPointer], -int64_t{kWordBytes});
            return true;
        }
        if (instruction.is(ZYDIS_MNEMONIC_LEA)) {
            const std::optional<Pointer> address = address_of(from);
            return write(to, address ? Object::holding(*address) : Object());
        }
        if (instruction.is(ZYDIS_MNEMONIC_FLD) || instruction.is(ZYDIS_MNEMONIC_FSTP))
            return move_wide(instruction);
        if (immediate && to.type == ZYDIS_OPERAND_TYPE_REGISTER) {
            if (const std::optional<Object> value = computed(instruction, *immediate))
                return write(to, *value);
        }
        if (instruction.decoded.meta.category == ZYDIS_CATEGORY_X87_ALU) wide_reals_.clear();
        return std::ranges::all_of(std::span(instruction.operands).first(instruction.decoded.operand_count),
                                   [&](const Operand& operand) {
                                       return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0 ||
                                              write(operand, {});
                                   });
    }

private:
    static Object moved(const Object& value, int64_t distance) {
        const std::optional<Pointer> pointer = value.as_pointer();
        return pointer ? Object::holding(pointer->plus(distance)) : Object();
    }

    // A push may only make room, and an instruction with one register twice may only clear it.
    void note_uses(const Instruction& instruction) {
        auto note = [&](ZydisRegister which) {
            const std::optional<unsigned> number = dwarf_number(which);
            const Byte held =
                number && *number < kFirstVectorRegister ? registers_[*number].byte(0) : std::nullopt;
            if (held && held->source.base.bank == Bank::kInteger) result_.used_.push_back(held->source.base);
        };
        const std::span<const Operand> operands(instruction.operands.data(),
                                                instruction.decoded.operand_count_visible);
        const bool clears = operands.size() == 2 && operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                            instruction.writes(operands[1].reg.value) && !instruction.moves();
        if (clears || instruction.is(ZYDIS_MNEMONIC_PUSH) || instruction.immediate() == -1) return;
        for (const Operand& operand : operands) {
            if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
                (operand.actions & ZYDIS_OPERAND_ACTION_READ) != 0)
                note(operand.reg.value);
            if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
            note(operand.mem.base);
            note(operand.mem.index);
        }
    }

    std::optional<Object> computed(const Instruction& instruction, int64_t immediate) {
        const Operand& operand = instruction.operands[0];
        if (instruction.is(ZYDIS_MNEMONIC_ADD)) return moved(read(operand), immediate);
        if (instruction.is(ZYDIS_MNEMONIC_SUB)) return moved(read(operand), -immediate);
        if (instruction.is(ZYDIS_MNEMONIC_SHR) && immediate % 8 == 0)
            return read(operand).from(immediate / 8);
        if (!instruction.is(ZYDIS_MNEMONIC_AND)) return std::nullopt;
        if (instruction.writes(ZYDIS_REGISTER_RSP) && !std::exchange(is_aligned_, true))
            return Object::holding({{Bank::kAlignedFrame}});
        // This is how a boolean is moved.
        return immediate == 1 ? first_bytes(read(operand), 1) : Object();
    }

    bool move_wide(const Instruction& instruction) {
        const Operand& operand = instruction.operands[0];
        const bool is_whole = operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.size == 8 * kWideRealBytes;
        if (!is_whole) wide_reals_.clear();
        if (instruction.is(ZYDIS_MNEMONIC_FLD)) {
            wide_reals_.push_back(is_whole ? read(operand) : Object());
            return true;
        }
        if (wide_reals_.empty()) return write(operand, {});
        const Object value = wide_reals_.back();
        wide_reals_.pop_back();
        return write(operand, value);
    }

    // Unoptimised code fills all slots before its body starts, and calls only memcpy for that. A call in the
    // body may be mistaken for one, but it comes too late to be a first store.
    bool copy_memory() {
        const std::optional<Pointer> to = registers_[kCopyTo].as_pointer();
        const std::optional<Pointer> from = registers_[kCopyFrom].as_pointer();
        const uint64_t size = copy_size_.value_or(UINT64_MAX);
        if (is_optimised_ || !to || !from || size > kMostCopiedBytes || !store(*to, load(*from, size), size))
            return false;
        constexpr std::array<unsigned, 7> kKept = {3, kFramePointer, kStackPointer, 12, 13, 14, 15};
        for (unsigned number = 0; number < kDwarfRegisters; number++)
            if (std::ranges::count(kKept, number) == 0) registers_[number] = {};
        copy_size_.reset();
        return true;
    }

    std::optional<Pointer> address_of(const Operand& operand) const {
        const std::optional<unsigned> base = dwarf_number(operand.mem.base);
        if (!base || operand.mem.index != ZYDIS_REGISTER_NONE || operand.mem.segment == ZYDIS_REGISTER_FS ||
            operand.mem.segment == ZYDIS_REGISTER_GS)
            return std::nullopt;
        return moved(registers_[*base], operand.mem.disp.value).as_pointer();
    }

    Object load(const Pointer& address, uint64_t size) const {
        std::vector<Byte> bytes(size);
        for (uint64_t index = 0; index < size; index++) {
            const Pointer at = address.plus(index);
            if (const auto stored = stack_.find(slot_of(at)); at.is_on_stack() && stored != stack_.end())
                bytes[index] = stored->second;
            else if (!is_in_frame(at))
                bytes[index] = Place{at, true};
        }
        return Object(std::move(bytes));
    }

    // A store outside the stack could change what an argument points to.
    bool store(const Pointer& address, const Object& value, uint64_t size) {
        if (!address.is_on_stack()) return false;
        for (uint64_t index = 0; index < size; index++) {
            const Slot slot = slot_of(address.plus(index));
            result_.first_stores_.try_emplace(slot, stack_[slot] = value.byte(index));
        }
        return true;
    }

    Object read(const Operand& operand) const {
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
            const std::optional<Pointer> address = address_of(operand);
            return address ? load(*address, operand.size / 8) : Object();
        }
        const std::optional<unsigned> number =
            operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? dwarf_number(operand.reg.value) : std::nullopt;
        if (!number) return {};
        return first_bytes(registers_[*number].from(is_second_byte(operand.reg.value) ? 1 : 0),
                           operand.size / 8);
    }

    bool write(const Operand& operand, const Object& value) {
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
            const std::optional<Pointer> address = address_of(operand);
            return address && store(*address, value, operand.size / 8);
        }
        const std::optional<unsigned> number =
            operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? dwarf_number(operand.reg.value) : std::nullopt;
        if (!number) return true;
        registers_[*number] =
            is_second_byte(operand.reg.value) ? Object() : first_bytes(value, operand.size / 8);
        if (*number == kCopySize) copy_size_.reset();
        return true;
    }

    Prologue& result_;
    std::array<Object, kDwarfRegisters>& registers_;
    const bool is_optimised_;
    std::map<Slot, Byte> stack_;
    std::vector<Object> wide_reals_;  // the top of the x87's stack
    std::optional<uint64_t> copy_size_;
    bool is_aligned_ = false;
};

Prologue::Prologue(Bytes code, bool is_optimised, uint64_t until) : code_(code) {
    for (unsigned number = 0; number < kDwarfRegisters; number++)
        registers_[number] = register_at_entry(number);
    Machine machine(*this, is_optimised);
    bool is_settled = false;
    uint64_t offset = 0;
    Instruction next;
    for (size_t count = 0; offset != until && count < kMostInstructions && next.decode(code, offset);
         count++) {
        const bool makes_frame = next.is(ZYDIS_MNEMONIC_PUSH) || next.writes(ZYDIS_REGISTER_RSP) ||
                                 next.is(ZYDIS_MNEMONIC_ENDBR64) || next.is(ZYDIS_MNEMONIC_NOP) ||
                                 next.probes_stack() ||
                                 (next.writes(ZYDIS_REGISTER_RBP) && next.moves() &&
                                  next.operands[1].reg.value == ZYDIS_REGISTER_RSP);
        if (!makes_frame && !std::exchange(is_settled, true)) {
            const bool has_frame =
                registers_[kStackPointer].byte(0) != register_at_entry(kStackPointer).byte(0);
            if (!makes_frame_later(code, offset, has_frame))
                settled_stack_pointer_ = registers_[kStackPointer];
        }
        offset += next.decoded.length;
        const Operand& target = next.operands[0];
        if (next.is(ZYDIS_MNEMONIC_JMP) && target.type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
            target.imm.value.s >= 0)
            offset += target.imm.value.s;
        else if (!machine.run(next))
            return;
        if (const std::optional<Pointer> frame = registers_[kFramePointer].as_pointer();
            frame && frame->is_on_stack() && !settled_frame_pointer_.byte(0))
            settled_frame_pointer_ = registers_[kFramePointer];
    }
    has_reached_end_ = offset == until;
}

Object Prologue::in_register(uint64_t dwarf_number) const {
    return dwarf_number < kDwarfRegisters ? registers_[dwarf_number] : Object();
}

Object Prologue::in_settled_register(uint64_t dwarf_number) const {
    return dwarf_number == kStackPointer ? settled_stack_pointer_ : settled_frame_pointer_;
}

bool Prologue::refers_to(const Pointer& address, uint64_t size) const {
    Instruction each;
    for (uint64_t offset = 0; each.decode(code_, offset); offset += each.decoded.length) {
        for (const Operand& operand : std::span(each.operands).first(each.decoded.operand_count_visible)) {
            if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY ||
                (operand.mem.base != ZYDIS_REGISTER_RSP && operand.mem.base != ZYDIS_REGISTER_RBP))
                continue;
            const std::optional<Pointer> base =
                in_settled_register(operand.mem.base == ZYDIS_REGISTER_RSP ? kStackPointer : kFramePointer)
                    .as_pointer();
            if (base && base->base == address.base &&
                static_cast<uint64_t>(base->offset + operand.mem.disp.value - address.offset) < size)
                return true;
        }
    }
    return false;
}

Object Prologue::first_at(const Pointer& address, uint64_t size) const {
    if (!is_in_frame(address)) return Object::at(address);
    std::vector<Byte> bytes(std::min(size, kMostCopiedBytes));
    for (uint64_t index = 0; index < bytes.size(); index++)
        if (const auto stored = first_stores_.find(slot_of(address.plus(index)));
            stored != first_stores_.end())
            bytes[index] = stored->second;
    return Object(std::move(bytes));
}

}  // namespace luge::binary
