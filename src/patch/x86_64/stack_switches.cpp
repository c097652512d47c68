// Epilogues and variable-length arrays load the stack pointer too, but with a value that the function itself
// derived from it. So the value is followed back, through registers and through slots of the frame.
#include "patch/x86_64/stack_switches.h"

#include <algorithm>
#include <set>
#include <vector>

#include "patch/x86_64/decoder.h"

namespace luge::patch {
namespace {

constexpr ZydisRegister kRsp = ZYDIS_REGISTER_RSP;
constexpr ZydisRegister kRbp = ZYDIS_REGISTER_RBP;
constexpr ZydisRegister kNoRegister = ZYDIS_REGISTER_NONE;

// What the search needs of an instruction.
struct Move {
    ZydisMnemonic mnemonic;
    ZydisRegister to;
    ZydisRegister from;
    ZydisRegister pushed;
    bool stores;
    ZydisDecodedOperandMem memory;  // all zero if there is none

    explicit Move(const Details& details)
        : mnemonic(details.instruction.mnemonic),
          to(details.register_at(0)),
          from(details.register_at(1)),
          pushed(mnemonic == ZYDIS_MNEMONIC_PUSH ? to : kNoRegister),
          stores(details.memory_at(0) && mnemonic == ZYDIS_MNEMONIC_MOV),
          memory() {
        if (const auto* operand = details.memory_at(0) ? details.memory_at(0) : details.memory_at(1))
            memory = *operand;
        if (pushed != kNoRegister || !details.writes(to)) to = kNoRegister;
    }

    bool copies(ZydisRegister source) const { return mnemonic == ZYDIS_MNEMONIC_MOV && from == source; }
    bool touches_frame() const { return memory.base == kRsp || memory.base == kRbp; }
};

// The loads that nearly every module has, told without a look at the rest of the function.
bool is_epilogue(const Move& move, const Instruction& instruction) {
    if (move.mnemonic != ZYDIS_MNEMONIC_LEA) return move.copies(kRbp) && !instruction.frameless;
    // A negative offset from another register undoes a realignment of the stack.
    return move.touches_frame() || (move.memory.index == kNoRegister && move.memory.disp.value < 0);
}

class SwitchFinder {
public:
    SwitchFinder(const binary::ElfFile& file, std::span<Instruction> code) : code_(code) {
        for (const Instruction& instruction : code) moves_.emplace_back(Details(file, instruction.address));
    }

    bool run() {
        bool found = false;
        for (size_t index = 0; index < code_.size(); index++) {
            if (!code_[index].loads_stack_pointer || code_[index].last ||
                code_[index].stack_switch != Switch::kNone || is_epilogue(moves_[index], code_[index]))
                continue;
            visited_.clear();
            if (ends_realigned_frame(index) || yields_own_stack(index)) continue;
            found = true;
            bool borrows = mark_return_from_borrowed_stack(index);
            code_[index].stack_switch = borrows || saved_before(index) ? Switch::kToResume : Switch::kForGood;
        }
        return found;
    }

private:
    // Hand-written code keeps the caller's stack pointer in too many ways to follow. So a `lea` into %rsp
    // on the way to a `ret` counts as an epilogue, if the function has copied %rsp to another register.
    bool ends_realigned_frame(size_t load) const {
        return moves_[load].mnemonic == ZYDIS_MNEMONIC_LEA && only_returns_after(load) &&
               std::ranges::any_of(moves_, [](const Move& move) {
                   bool reads_it =
                       move.from == kRsp || (move.mnemonic == ZYDIS_MNEMONIC_LEA && move.memory.base == kRsp);
                   return reads_it && move.to != kNoRegister && move.to != kRsp;
               });
    }

    // An epilogue may yet set a result or clear vector registers. A switch pops the other side's registers.
    bool only_returns_after(size_t load) const {
        for (size_t index = load + 1; code_[index].flow != Flow::kReturn; index++) {
            if (code_[index].flow != Flow::kNext || code_[index].last || code_[index].loads_stack_pointer ||
                moves_[index].mnemonic == ZYDIS_MNEMONIC_POP)
                return false;
        }
        return true;
    }

    bool yields_own_stack(size_t index) {
        if (!visited_.insert(index).second) return false;
        const Move& move = moves_[index];
        switch (move.mnemonic) {
            case ZYDIS_MNEMONIC_MOV:
                return move.from != kNoRegister ? holds_own_stack(move.from, index)
                                                : slot_holds_own_stack(index);
            case ZYDIS_MNEMONIC_LEA:
                // The frame plus an offset is how the unwinder gets to a handler's frame.
                if (move.memory.base == kRbp && move.memory.index != kNoRegister) return false;
                return holds_own_stack(move.memory.base, index) || holds_own_stack(move.memory.index, index);
            case ZYDIS_MNEMONIC_ADD:
            case ZYDIS_MNEMONIC_SUB:
            case ZYDIS_MNEMONIC_AND:
                return holds_own_stack(move.to, index);
            default:
                return false;
        }
    }

    bool holds_own_stack(ZydisRegister holder, size_t before) {
        constexpr size_t kMostSteps = 512;
        if (holder == kRsp) return true;
        if (holder == kNoRegister || visited_.size() > kMostSteps) return false;
        for (size_t index = before;
             index > 0 && !code_[index].branched_to && code_[index - 1].falls_through();)
            if (moves_[--index].to == holder) return yields_own_stack(index);
        if (before == 0) return false;
        // Beyond the block, any write of the register may be the one.
        for (size_t index = 0; index < moves_.size(); index++)
            if (moves_[index].to == holder && (moves_[index].from == kRsp || is_kept_across_calls(holder)) &&
                yields_own_stack(index))
                return true;
        return false;
    }

    static bool is_kept_across_calls(ZydisRegister holder) {
        return holder == ZYDIS_REGISTER_RBX || holder == kRbp ||
               (holder >= ZYDIS_REGISTER_R12 && holder <= ZYDIS_REGISTER_R15);
    }

    bool slot_holds_own_stack(size_t load) {
        const ZydisDecodedOperandMem& slot = moves_[load].memory;
        if (!moves_[load].touches_frame() && !holds_own_stack(slot.base, load)) return false;
        for (size_t index = 0; index < moves_.size(); index++) {
            const Move& move = moves_[index];
            if (move.stores && move.memory.base == slot.base && move.memory.disp.value == slot.disp.value &&
                holds_own_stack(move.from, index))
                return true;
            if (move.pushed != kNoRegister && !is_kept_across_calls(move.pushed) && slot.base == kRsp &&
                holds_own_stack(move.pushed, index))
                return true;
        }
        return false;
    }

    // Whether the stack pointer was put where the code that is switched to can find it.
    bool saved_before(size_t load) const {
        if (moves_[load].mnemonic == ZYDIS_MNEMONIC_XCHG) return true;
        bool call_between = false;
        for (size_t index = load; index-- > 0;) {
            const Move& move = moves_[index];
            call_between = call_between || code_[index].is_call();
            if (move.copies(kRsp) && (move.stores ? !move.touches_frame() : move.to != kRbp && !call_between))
                return true;
            if (move.mnemonic == ZYDIS_MNEMONIC_LEA && move.memory.base == kRsp && !call_between &&
                is_stored_away(index, load))
                return true;
        }
        return false;
    }

    bool is_stored_away(size_t write, size_t end) const {
        for (size_t index = write + 1; index < end && moves_[index].to != moves_[write].to; index++)
            if (moves_[index].stores && moves_[index].from == moves_[write].to &&
                !moves_[index].touches_frame())
                return true;
        return false;
    }

    // Finds "load a stack, call something on it, take the old one back" in one straight run.
    bool mark_return_from_borrowed_stack(size_t load) {
        bool called = false;
        for (size_t index = load + 1; code_[index].falls_through() && !code_[index].last; index++) {
            called = called || code_[index].is_call();
            const Move& move = moves_[index];
            bool restores = move.mnemonic == ZYDIS_MNEMONIC_LEAVE ||
                            (code_[index].loads_stack_pointer &&
                             !(move.mnemonic == ZYDIS_MNEMONIC_LEA && move.memory.base == kRsp));
            if (!restores) continue;
            if (called) code_[index].stack_switch = Switch::kBack;
            return called;
        }
        return false;
    }

    std::span<Instruction> code_;
    std::vector<Move> moves_;
    std::set<size_t> visited_;
};

}  // namespace

bool find_stack_switches(const binary::ElfFile& file, std::span<Instruction> code) {
    bool suspect = std::ranges::any_of(code, [&](const Instruction& instruction) {
        return instruction.loads_stack_pointer &&
               !is_epilogue(Move(Details(file, instruction.address)), instruction);
    });
    return suspect && SwitchFinder(file, code).run();
}

}  // namespace luge::patch
