// The symbolic run, and a liveness search of the verifier's own.
#include "patch/verifier/counting_check.h"

#include <map>
#include <set>

#include "channel/probe.h"

namespace luge::verifier {
namespace {

constexpr int64_t kRedZone = 128;
constexpr ZydisRegister kFlags = ZYDIS_REGISTER_RFLAGS;
constexpr uint32_t kStatusFlags = ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF |
                                  ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;

using Field = channel::DemotionField::Kind;

enum class Use : uint8_t { kNone, kRead, kOverwritten };

Use use_of_flags(const Decoded& instruction) {
    const ZydisAccessedFlags* flags = instruction.info.cpu_flags;
    if (!flags) return Use::kNone;
    if (flags->tested & kStatusFlags) return Use::kRead;
    uint32_t written = flags->modified | flags->set_0 | flags->set_1 | flags->undefined;
    bool by_count = instruction.info.meta.category == ZYDIS_CATEGORY_SHIFT;
    return (written & kStatusFlags) == kStatusFlags && !by_count ? Use::kOverwritten : Use::kNone;
}

Use use_of(const Decoded& instruction, ZydisRegister what) {
    if (what == kFlags) return use_of_flags(instruction);
    if (instruction.is(ZYDIS_MNEMONIC_NOP)) return Use::kNone;
    bool zeroes =
        instruction.is(ZYDIS_MNEMONIC_XOR) && instruction.register_at(0) == instruction.register_at(1);
    Use use = Use::kNone;
    for (const ZydisDecodedOperand& operand : instruction.all_operands()) {
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
            (widest(operand.mem.base) == what || widest(operand.mem.index) == what))
            return Use::kRead;
        if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER || widest(operand.reg.value) != what) continue;
        if ((operand.actions != ZYDIS_OPERAND_ACTION_WRITE && !zeroes) || operand.size < 32)
            return Use::kRead;
        use = Use::kOverwritten;
    }
    return use;
}

// What a register or the flags hold, if not what they held at the start.
enum class Value : uint8_t {
    kOriginal,
    kThread,
    kCounters,
    kLowFlags,
    kAllFlags,
    kOverflowRestored,
    kTested,
    kCountedDown,
    kSpoiled
};

class Machine {
public:
    Machine(const Subject& subject, uint64_t at, uint64_t entry)
        : subject_(subject), at_(at), entry_(entry) {}

    CountingExits run() {
        while (!has_stored_place_ || depth_ != 0 || holds(ZYDIS_REGISTER_RAX) == Value::kAllFlags ||
               holds(kFlags) == Value::kOverflowRestored)
            step(next());
        check_state(1);
        if (!has_tested_countdown_) throw Fault("the counting code never chooses a call");
        return {at_, not_counted_};
    }

private:
    Value holds(ZydisRegister what) { return values_[what]; }

    Decoded next() {
        constexpr int kMostSteps = 32;
        if (++steps_ > kMostSteps) throw Fault("the counting code does not end");
        subject_.expect_row(at_, entry_, depth_);
        Decoded instruction = subject_.patched.decode(at_);
        at_ = instruction.end();
        return instruction;
    }

    void check_state(int decrements) {
        if (decrements_ != decrements || depth_ != 0) throw Fault("the counting code is out of balance");
        for (auto [what, value] : values_)
            if (value != Value::kOriginal && !is_dead(subject_, entry_, what))
                throw Fault("the counting code spoils {}", ZydisRegisterGetString(what));
    }

    void expect(bool holds_true, const Decoded& instruction) const {
        if (!holds_true)
            throw Fault("the counting code has a wrong instruction at {:#x}", instruction.address);
    }

    // Whether the first operand is the countdown, in counters that are known to exist.
    bool changes_countdown(const Decoded& instruction) {
        const ZydisDecodedOperandMem* memory = instruction.memory_at(0);
        return memory && holds(memory->base) == Value::kCounters && has_tested_counters_ &&
               instruction.info.operand_width == 32 &&
               subject_.has_displacement(instruction, Field::kCountdown);
    }

    void load(const Decoded& instruction) {
        const ZydisDecodedOperandMem* memory = instruction.memory_at(1);
        expect(memory && instruction.info.operand_width == 64 && memory->index == ZYDIS_REGISTER_NONE,
               instruction);
        bool from_thread = memory->segment == ZYDIS_REGISTER_FS;
        expect(
            from_thread
                ? memory->base == ZYDIS_REGISTER_NONE && subject_.has_displacement(instruction, Field::kSlot)
                : holds(memory->base) == Value::kThread && memory->disp.value == channel::kCountersOffset,
            instruction);
        values_[instruction.register_at(0)] = from_thread ? Value::kThread : Value::kCounters;
    }

    bool has_immediate(const Decoded& instruction, Field field) const {
        return instruction.info.raw.imm[0].size == 32 &&
               subject_.has_field(instruction.address + instruction.info.raw.imm[0].offset, field);
    }

    void store_place(const Decoded& instruction) {
        const ZydisDecodedOperandMem& memory = *instruction.memory_at(0);
        expect(holds(memory.base) == Value::kCounters && memory.index == ZYDIS_REGISTER_NONE &&
                   memory.disp.value == channel::kLastCountedOffset && instruction.info.operand_width == 64 &&
                   has_tested_countdown_ && has_immediate(instruction, Field::kCounter),
               instruction);
        has_stored_place_ = true;
    }

    void push(ZydisRegister what) {
        if (depth_ < kRedZone && !subject_.is_certainly_called())
            throw Fault("the counting code uses the red zone of code that may not be a function");
        depth_ += 8;
        stack_.emplace_back(what, holds(what));
    }

    void take_way_out(uint64_t at) {
        Machine other = *this;
        other.at_ = at;
        Decoded instruction = other.next();
        for (; instruction.stack_move() != kRedZone; instruction = other.next()) {
            expect(!instruction.is_conditional(), instruction);
            other.step(instruction);
        }
        other.check_state(decrements_);
        const uint64_t goes_on_at = other.call_runtime();
        expect(not_counted_ == 0 || not_counted_ == goes_on_at, instruction);
        not_counted_ = goes_on_at;
    }

    // The rest of a probe that has stepped over the red zone, and the jump after it.
    uint64_t call_runtime() {
        depth_ = kRedZone;
        const Decoded payload = next();
        expect(payload.is(ZYDIS_MNEMONIC_PUSH) && payload.info.operand_width == 64 &&
                   has_immediate(payload, decrements_ == 0 ? Field::kNoCounter : Field::kCounter),
               payload);
        depth_ += 8;
        Decoded call = next();
        if (call.is_direct_jump()) {
            at_ = call.destination();
            call = next();
        }
        expect(call.is(ZYDIS_MNEMONIC_CALL) &&
                   call.relative_address(0) ==
                       subject_.patched.stubs_address() + 8 * uint64_t{channel::kChooseRoutine},
               call);
        subject_.expect_row(call.end() - 1, entry_, depth_);
        depth_ = 0;
        const Decoded jump = next();
        expect(jump.is_direct_jump(), jump);
        return jump.destination();
    }

    void step(const Decoded& instruction) {
        ZydisRegister first = instruction.register_at(0);
        Value& flags = values_[kFlags];
        Value& rax = values_[ZYDIS_REGISTER_RAX];
        switch (instruction.info.mnemonic) {
            case ZYDIS_MNEMONIC_LEA:
                expect(instruction.stack_move() != 0 && stack_.empty(), instruction);
                depth_ += instruction.stack_move();
                break;
            case ZYDIS_MNEMONIC_PUSH:
                push(first);
                break;
            case ZYDIS_MNEMONIC_POP:
                expect(!stack_.empty() && stack_.back().first == first, instruction);
                values_[first] = stack_.back().second;
                stack_.pop_back();
                depth_ -= 8;
                break;
            case ZYDIS_MNEMONIC_MOV:
                if (instruction.memory_at(0))
                    store_place(instruction);
                else
                    load(instruction);
                break;
            case ZYDIS_MNEMONIC_TEST:
                expect(first == instruction.register_at(1) && holds(first) == Value::kCounters, instruction);
                flags = Value::kTested;
                break;
            case ZYDIS_MNEMONIC_JZ:
                expect(flags == Value::kTested, instruction);
                take_way_out(instruction.destination());
                has_tested_counters_ = true;
                break;
            case ZYDIS_MNEMONIC_DEC:
                expect(changes_countdown(instruction), instruction);
                decrements_++;
                flags = Value::kCountedDown;
                break;
            case ZYDIS_MNEMONIC_JS:
                expect(flags == Value::kCountedDown, instruction);
                take_way_out(instruction.destination());
                has_tested_countdown_ = true;
                break;
            case ZYDIS_MNEMONIC_LAHF:
                rax = flags == Value::kOriginal ? Value::kLowFlags : Value::kSpoiled;
                break;
            case ZYDIS_MNEMONIC_SETO:
                expect(first == ZYDIS_REGISTER_AL && rax == Value::kLowFlags && flags == Value::kOriginal,
                       instruction);
                rax = Value::kAllFlags;
                break;
            case ZYDIS_MNEMONIC_ADD:
                expect(first == ZYDIS_REGISTER_AL && rax == Value::kAllFlags &&
                           instruction.info.raw.imm[0].value.u == 127,
                       instruction);
                rax = Value::kLowFlags;
                flags = Value::kOverflowRestored;
                break;
            case ZYDIS_MNEMONIC_SAHF:
                expect(rax == Value::kLowFlags && flags == Value::kOverflowRestored, instruction);
                flags = Value::kOriginal;
                break;
            default:
                expect(false, instruction);
        }
    }

    const Subject& subject_;
    uint64_t at_;
    uint64_t entry_;
    int64_t depth_ = 0;
    int steps_ = 0;
    int decrements_ = 0;
    bool has_stored_place_ = false;
    bool has_tested_counters_ = false;
    bool has_tested_countdown_ = false;
    uint64_t not_counted_ = 0;
    std::map<ZydisRegister, Value> values_;
    std::vector<std::pair<ZydisRegister, Value>> stack_;
};

}  // namespace

bool is_dead(const Subject& subject, uint64_t start, ZydisRegister what) {
    constexpr size_t kMostSteps = 1000;
    std::set<uint64_t> seen;
    for (std::vector<uint64_t> open = {start}; !open.empty();) {
        uint64_t address = open.back();
        open.pop_back();
        if (!seen.insert(address).second) continue;
        Decoded instruction = subject.original_at(address);
        Use use = use_of(instruction, what);
        if (use == Use::kOverwritten) continue;
        bool is_lost =
            instruction.info.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE && !instruction.is_direct();
        if (use == Use::kRead || is_lost || instruction.is(ZYDIS_MNEMONIC_SYSCALL) ||
            seen.size() > kMostSteps)
            return false;
        if (instruction.is_direct()) open.push_back(instruction.destination());
        if (!instruction.is_direct() || instruction.is_conditional()) open.push_back(instruction.end());
    }
    return true;
}

CountingExits check_counting(const Subject& subject, uint64_t at, uint64_t entry) {
    return Machine(subject, at, entry).run();
}

}  // namespace luge::verifier
