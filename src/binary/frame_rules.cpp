#include "binary/frame_rules.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdlib>
#include <cstring>
#include <unordered_map>

namespace luge::binary {
namespace {

using Expression = std::vector<Dwarf_Op>;

// The callee-saved registers and the return address, by their DWARF numbers.
constexpr std::array<size_t, 7> kKeptRegisters = {3, 6, 12, 13, 14, 15, FrameRegisters::kAddress};
constexpr size_t kMostCachedRules = 64 << 10;

struct Rule {
    Expression frame_address;
    std::array<Expression, kKeptRegisters.size()> registers;  // empty for one that is unchanged
    bool is_signal_frame = false;
};

std::optional<Rule> read_rule(Dwarf_CFI* table, uint64_t address) {
    Dwarf_Frame* found = nullptr;
    if (table == nullptr || dwarf_cfi_addrframe(table, address, &found) != 0) return std::nullopt;
    const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> frame(found, &std::free);
    Rule rule;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_frame_info(found, nullptr, nullptr, &rule.is_signal_frame) < 0 ||
        dwarf_frame_cfa(found, &operations, &count) != 0)
        return std::nullopt;
    rule.frame_address.assign(operations, operations + count);
    for (size_t index = 0; index < kKeptRegisters.size(); index++) {
        Dwarf_Op room[3];
        if (dwarf_frame_register(found, static_cast<int>(kKeptRegisters[index]), room, &operations, &count) ==
                0 &&
            count > 0)
            rule.registers[index].assign(operations, operations + count);
    }
    if (rule.registers.back().empty()) return std::nullopt;
    return rule;
}

// Knows the operations that compilers, linkers and the C library write into unwind tables.
class Evaluator {
public:
    Evaluator(const FrameRegisters& frame, const StackCopy& stack) : frame_(frame), stack_(stack) {}

    std::optional<uint64_t> find_frame_address(const Expression& expression) {
        return frame_address_ = run(expression);
    }

    std::optional<uint64_t> saved_value(const Expression& expression) {
        const std::optional<uint64_t> result = run(expression);
        const bool is_value =
            expression.back().atom == DW_OP_stack_value || expression.back().atom == DW_OP_regx;
        return result && !is_value ? stack_.word_at(*result) : result;
    }

private:
    std::optional<uint64_t> run(const Expression& expression) {
        values_.clear();
        for (const Dwarf_Op& operation : expression) {
            if (operation.atom == DW_OP_stack_value) continue;
            const std::optional<uint64_t> value = apply(operation);
            if (!value) return std::nullopt;
            values_.push_back(*value);
        }
        return values_.empty() ? std::nullopt : std::optional(values_.back());
    }

    uint64_t pop() {
        if (values_.empty()) return 0;
        const uint64_t value = values_.back();
        values_.pop_back();
        return value;
    }

    std::optional<uint64_t> register_plus(uint64_t number, uint64_t offset) const {
        return number < frame_.values.size() ? std::optional(frame_.values[number] + offset) : std::nullopt;
    }

    std::optional<uint64_t> apply(const Dwarf_Op& operation) {
        const uint8_t atom = operation.atom;
        if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) return atom - DW_OP_lit0;
        if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
            return register_plus(atom - DW_OP_breg0, operation.number);
        if (atom >= DW_OP_const1u && atom <= DW_OP_consts) return operation.number;
        if (atom == DW_OP_bregx) return register_plus(operation.number, operation.number2);
        if (atom == DW_OP_regx) return register_plus(operation.number, 0);
        if (atom == DW_OP_call_frame_cfa) return frame_address_;
        const uint64_t right = pop();
        switch (atom) {
            case DW_OP_deref:
                return stack_.word_at(right);
            case DW_OP_plus_uconst:
                return right + operation.number;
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

    const FrameRegisters& frame_;
    const StackCopy& stack_;
    std::optional<uint64_t> frame_address_;
    std::vector<uint64_t> values_;
};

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

struct FrameRules::Rules {
    std::unique_ptr<Elf, decltype(&elf_end)> file{nullptr, &elf_end};
    std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> table{nullptr, &dwarf_cfi_end};
    std::unordered_map<uint64_t, std::optional<Rule>> by_address;
};

FrameRules::FrameRules(const ElfFile& file) : rules_(std::make_unique<Rules>()) {
    elf_version(EV_CURRENT);
    // libelf only reads it.
    auto* contents = reinterpret_cast<char*>(const_cast<uint8_t*>(file.contents().data()));
    rules_->file.reset(elf_memory(contents, file.contents().size()));
    if (rules_->file) rules_->table.reset(dwarf_getcfi_elf(rules_->file.get()));
}

FrameRules::~FrameRules() = default;

std::optional<FrameRegisters> FrameRules::caller_of(const FrameRegisters& frame, uint64_t address,
                                                    const StackCopy& stack) {
    if (rules_->by_address.size() == kMostCachedRules) rules_->by_address.clear();
    const auto [known, is_new] = rules_->by_address.try_emplace(address);
    if (is_new) known->second = read_rule(rules_->table.get(), address);
    if (!known->second) return std::nullopt;
    const Rule& rule = *known->second;

    Evaluator evaluator(frame, stack);
    const std::optional<uint64_t> frame_address = evaluator.find_frame_address(rule.frame_address);
    if (!frame_address) return std::nullopt;
    FrameRegisters caller = frame;
    caller.values[FrameRegisters::kStackPointer] = *frame_address;
    caller.values[FrameRegisters::kAddress] = 0;
    caller.was_interrupted = rule.is_signal_frame;
    // In an epilogue, the rule of a register that has been popped may still point below the stack pointer,
    // outside the copy. The register then keeps its value.
    for (size_t index = 0; index < kKeptRegisters.size(); index++) {
        if (rule.registers[index].empty()) continue;
        if (const std::optional<uint64_t> value = evaluator.saved_value(rule.registers[index]))
            caller.values[kKeptRegisters[index]] = *value;
    }
    return caller.values[FrameRegisters::kAddress] != 0 ? std::optional(caller) : std::nullopt;
}

}  // namespace luge::binary
