#include "binary/frame_rules.h"

#include <dwarf.h>

#include "binary/byte_reader.h"

namespace luge::binary {
namespace {

// The callee-saved registers and the return address, by their DWARF numbers.
constexpr std::array<uint8_t, 7> kKeptRegisters = {3, 6, 12, 13, 14, 15, FrameRegisters::kAddress};
constexpr size_t kMostCachedRules = 64 << 10;

std::optional<uint64_t> register_plus(const FrameRegisters& frame, uint64_t number, uint64_t offset) {
    return number < frame.values.size() ? std::optional(frame.values[number] + offset) : std::nullopt;
}

// Knows the operations that compilers, linkers and the C library write into unwind tables.
class Evaluator {
public:
    Evaluator(Bytes expression, const FrameRegisters& frame, const StackCopy& stack)
        : code_(expression, 0), frame_(frame), stack_(stack) {}

    std::optional<uint64_t> run(std::optional<uint64_t> first_value = std::nullopt) {
        if (first_value) values_.push_back(*first_value);
        while (!code_.at_end()) {
            const std::optional<uint64_t> value = apply(code_.read<uint8_t>());
            if (!value || !code_.ok()) return std::nullopt;
            values_.push_back(*value);
        }
        return values_.empty() ? std::nullopt : std::optional(values_.back());
    }

private:
    uint64_t pop() {
        if (values_.empty()) return 0;
        const uint64_t value = values_.back();
        values_.pop_back();
        return value;
    }

    std::optional<uint64_t> apply(uint8_t atom) {
        if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) return atom - DW_OP_lit0;
        if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
            return register_plus(frame_, atom - DW_OP_breg0, code_.read_sleb());
        switch (atom) {
            case DW_OP_bregx: {
                const uint64_t number = code_.read_uleb();
                return register_plus(frame_, number, code_.read_sleb());
            }
            case DW_OP_const1u:
                return code_.read<uint8_t>();
            case DW_OP_const1s:
                return code_.read<int8_t>();
            case DW_OP_const2u:
                return code_.read<uint16_t>();
            case DW_OP_const2s:
                return code_.read<int16_t>();
            case DW_OP_const4u:
                return code_.read<uint32_t>();
            case DW_OP_const4s:
                return code_.read<int32_t>();
            case DW_OP_const8u:
            case DW_OP_const8s:
                return code_.read<uint64_t>();
            case DW_OP_constu:
                return code_.read_uleb();
            case DW_OP_consts:
                return code_.read_sleb();
            default:
                return apply_to(pop(), atom);
        }
    }

    std::optional<uint64_t> apply_to(uint64_t right, uint8_t atom) {
        switch (atom) {
            case DW_OP_deref:
                return stack_.word_at(right);
            case DW_OP_plus_uconst:
                return right + code_.read_uleb();
            case DW_OP_plus:
                return pop() + right;
            case DW_OP_minus:
                return pop() - right;
            case DW_OP_mul:
                return pop() * right;
            case DW_OP_and:
                return pop() & right;
            case DW_OP_shl:
                return pop() << (right % 64);
            case DW_OP_ge:
                return static_cast<int64_t>(pop()) >= static_cast<int64_t>(right);
            default:
                return std::nullopt;
        }
    }

    ByteReader code_;
    const FrameRegisters& frame_;
    const StackCopy& stack_;
    std::vector<uint64_t> values_;
};

std::optional<uint64_t> value_in_caller(const RegisterRule& rule, uint64_t frame_address,
                                        const FrameRegisters& frame, const StackCopy& stack) {
    using Kind = RegisterRule::Kind;
    switch (rule.kind) {
        case Kind::kAtOffset:
            return stack.word_at(frame_address + rule.offset);
        case Kind::kIsOffset:
            return frame_address + rule.offset;
        case Kind::kInRegister:
            return register_plus(frame, rule.other_register, 0);
        case Kind::kAtExpression:
        case Kind::kIsExpression: {
            const std::optional<uint64_t> result =
                Evaluator(rule.expression, frame, stack).run(frame_address);
            return result && rule.kind == Kind::kAtExpression ? stack.word_at(*result) : result;
        }
        default:
            return std::nullopt;
    }
}

}  // namespace

std::optional<uint64_t> StackCopy::word_at(uint64_t at) const {
    uint64_t word = 0;
    if (bytes.size() < sizeof word || at - address > bytes.size() - sizeof word) return std::nullopt;
    std::memcpy(&word, &bytes[at - address], sizeof word);
    return word;
}

std::optional<FrameRegisters> caller_by_frame_pointer(const FrameRegisters& frame, const StackCopy& stack) {
    constexpr size_t kFramePointer = 6;
    const uint64_t own = frame.values[kFramePointer];
    const std::optional<uint64_t> outer = stack.word_at(own);
    const std::optional<uint64_t> address = stack.word_at(own + sizeof own);
    if (!outer || !address || own < frame.values[FrameRegisters::kStackPointer]) return std::nullopt;
    FrameRegisters caller = frame;
    caller.values[kFramePointer] = *outer;
    caller.values[FrameRegisters::kStackPointer] = own + 2 * sizeof own;
    caller.values[FrameRegisters::kAddress] = *address;
    caller.was_interrupted = false;
    return caller;
}

std::optional<FrameRules::Rule> FrameRules::read_rule(uint64_t address) const {
    const std::optional<FrameDescription> description = index_.find(address);
    const std::optional<UnwindRule> whole =
        description ? read_unwind_rule(*description, address) : std::nullopt;
    if (!whole) return std::nullopt;
    Rule rule{whole->row, whole->frame_expression, description->signal_frame};
    for (uint8_t number : kKeptRegisters)
        if (whole->registers[number].kind != RegisterRule::Kind::kUnchanged)
            rule.changed_registers.emplace_back(number, whole->registers[number]);
    return rule;
}

std::optional<FrameRegisters> FrameRules::caller_of(const FrameRegisters& frame, uint64_t address,
                                                    const StackCopy& stack) {
    if (by_address_.size() == kMostCachedRules) by_address_.clear();
    const auto [known, is_new] = by_address_.try_emplace(address);
    if (is_new) known->second = read_rule(address);
    if (!known->second) return std::nullopt;
    const Rule& rule = *known->second;

    const std::optional<uint64_t> frame_address = rule.row.base == FrameRow::kComputed
                                                      ? Evaluator(rule.frame_expression, frame, stack).run()
                                                      : register_plus(frame, rule.row.base, rule.row.offset);
    if (!frame_address) return std::nullopt;
    FrameRegisters caller = frame;
    caller.values[FrameRegisters::kStackPointer] = *frame_address;
    caller.values[FrameRegisters::kAddress] = 0;
    caller.was_interrupted = rule.is_signal_frame;
    // In an epilogue, the rule of a register that has been popped may still point below the stack pointer,
    // outside the copy. The register then keeps its value.
    for (const auto& [number, saved] : rule.changed_registers)
        if (const std::optional<uint64_t> value = value_in_caller(saved, *frame_address, frame, stack))
            caller.values[number] = *value;
    return caller.values[FrameRegisters::kAddress] != 0 ? std::optional(caller) : std::nullopt;
}

}  // namespace luge::binary
