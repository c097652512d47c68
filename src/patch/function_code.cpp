// A function may be changed only if everything in it is explained: each instruction is reached by a known
// path or is padding, and each reference into it hits an instruction. Anything left over could be data, or
// the work of a jump whose other targets are unknown too.
#include "patch/function_code.h"

#include <algorithm>

#include "binary/imports.h"
#include "patch/x86_64/decoder.h"
#include "patch/x86_64/idioms.h"
#include "patch/x86_64/jump_tables.h"
#include "patch/x86_64/stack_switches.h"

namespace luge::patch {
namespace {

class Analysis {
public:
    Analysis(CodeMap& map, std::span<const uint32_t> fragments) : map_(map), fragments_(fragments) {}

    FunctionCode run() {
        gather();
        for (auto stage : {&Analysis::link_branches, &Analysis::classify_jumps, &Analysis::apply_references,
                           &Analysis::flood, &Analysis::find_exits, &Analysis::mark_padding})
            if (function_.flaw == SkipReason::kNone) (this->*stage)();
        return std::move(function_);
    }

private:
    void reject(SkipReason reason) {
        if (function_.flaw == SkipReason::kNone) function_.flaw = reason;
    }

    void gather() {
        for (uint32_t index : fragments_) {
            Fragment& fragment = map_.fragments()[index];
            auto first = static_cast<uint32_t>(code_.size());
            std::vector<Instruction> taken = std::move(fragment.instructions);
            if (code_.empty())
                code_ = std::move(taken);
            else
                code_.insert(code_.end(), taken.begin(), taken.end());
            function_.pieces.push_back(
                {{fragment.address, fragment.size}, first, static_cast<uint32_t>(code_.size())});
            tables_.insert(tables_.end(), fragment.jump_tables.begin(), fragment.jump_tables.end());
            reject(fragment.flaw);
        }
        const Fragment& head = map_.fragments()[fragments_.front()];
        function_.certainly_called = map_.has(head.address, kCalled);
        bool starts_program = head.address == map_.file().entry_point() && !map_.file().interpreter().empty();
        if (!head.starts_like_function || starts_program) function_.untraceable = SkipReason::kNotCalled;
        if (function_.flaw == SkipReason::kNone) function_.entry = find_entry();
    }

    // The entry probe goes after the marker for indirect branches, and after the no-op that aligns a sled.
    uint32_t find_entry() {
        if (const std::optional<uint32_t> body = hide_stack_check(map_.file(), code_)) {
            for (uint32_t index = 0; index < code_.size(); index++)
                if (code_[index].anchored) roots_.push_back(index);
            return *body;
        }
        uint32_t index = code_.front().is_marker && !code_.front().last ? 1 : 0;
        const Instruction& first = code_[index];
        bool aligns_sled = first.flow == Flow::kNop && !first.last && map_.has(first.end(), kSled);
        return aligns_sled ? index + 1 : index;
    }

    bool is_label(uint32_t address) const {
        return address != function_.address() && function_.index_at(address) != kNowhere;
    }

    void link_branches() {
        for (uint32_t index = 0; index < code_.size(); index++) {
            const Instruction& instruction = code_[index];
            if (map_.has(instruction.address, kEntered | kCalled)) anchor(index);
            if (instruction.is_call() && !instruction.last) code_[index + 1].anchored = true;
            // Unoptimised code in sections may have a jump twice in a row.
            if (index > 0 && instruction.flow == Flow::kJump && code_[index - 1].flow == Flow::kJump &&
                code_[index - 1].target == instruction.target)
                roots_.push_back(index);
            // A signal handler may resume after a trap.
            if (instruction.flow == Flow::kStop && !instruction.last && !code_[index + 1].is_filler())
                roots_.push_back(index + 1);
            if (instruction.reference == Reference::kAddress && is_label(instruction.target) &&
                !instruction.takes_own_address())
                takes_label_ = true;
            if (instruction.flow == Flow::kCall && is_label(instruction.target) && !add_retpoline(index))
                reject(SkipReason::kInnerCall);
            if (!instruction.is_direct_branch() || !function_.contains(instruction.target)) continue;
            uint32_t destination = function_.destination_of(instruction);
            if (destination == kNowhere) return reject(SkipReason::kOverlapping);
            code_[destination].branched_to = true;
            if (instruction.pinned) code_[destination].anchored = true;
        }
        for (uint32_t index : fragments_)
            for (uint32_t constant : map_.fragments()[index].constants)
                takes_label_ = takes_label_ || is_label(constant);
        function_.switches_stacks = find_stack_switches(map_.file(), code_);
    }

    // One that is a function of its own is no call of the program's. Within a function, a call of one stands
    // for an indirect call.
    bool add_retpoline(uint32_t index) {
        const Instruction& call = code_[index];
        const std::optional<Retpoline> own = retpoline_at(map_.file(), call.address);
        const uint32_t target = function_.index_at(call.target);
        if (call.address == function_.address() || (!own && !retpoline_at(map_.file(), call.target)))
            return false;
        anchor(target);
        const uint32_t last = own ? function_.index_at(own->last) : kNowhere;
        if (last != kNowhere) code_[last].flow = Flow::kStop;
        if (last != kNowhere) code_[last].pinned = code_[target].pinned = true;
        const bool is_called = std::ranges::any_of(code_, [&](const Instruction& other) {
            return other.flow == Flow::kCall && other.target == call.address;
        });
        if (own && !is_called)
            code_[index].exit = own->target == ZYDIS_REGISTER_NONE ? Exit::kPlain : Exit::kIndirect;
        return true;
    }

    void anchor(uint32_t index) {
        code_[index].anchored = true;
        roots_.push_back(index);
    }

    void classify_jumps() {
        for (uint32_t index = 0; index < code_.size(); index++) {
            if (code_[index].flow != Flow::kIndirectJump) continue;
            JumpSource source = find_jump_source(map_.file(), code_, index, tables_);
            jumps_indirectly_ = true;
            if (source == JumpSource::kTable) continue;
            // A label plus an offset could be any instruction.
            if (takes_label_ &&
                (source == JumpSource::kSum || (source == JumpSource::kUnknown && sums_reach(index))))
                reject(SkipReason::kComputedJump);
            jumps_to_pointers_ = true;
            if (source == JumpSource::kSum && !tables_.empty()) continue;
            if (code_[index].frameless || function_.switches_stacks ||
                follows_epilogue(map_.file(), code_, index))
                code_[index].exit = Exit::kIndirect;
        }
    }

    // Compilers let several computed gotos share one jump, and work out its target on the way there.
    bool sums_reach(uint32_t jump) const {
        uint32_t start = jump;
        while (start > 0 && !code_[start].branched_to && code_[start - 1].falls_through()) start--;
        for (uint32_t index = 0; index < code_.size(); index++) {
            bool leads_there = index == start || (code_[index].is_direct_branch() &&
                                                  code_[index].target == code_[start].address);
            if (leads_there && is_summed_before(map_.file(), code_, index, jump)) return true;
        }
        return false;
    }

    // An address inside the function is a label if the function can jump to one. Otherwise it is that of
    // data, or of code that must not move, such as a restartable sequence.
    void apply_references() {
        bool uses_labels = jumps_to_pointers_ || function_.switches_stacks;
        for (uint32_t index = 0; index < code_.size(); index++) {
            uint32_t address = code_[index].address;
            if (map_.has(address, kAccessed)) reject(SkipReason::kDataInCode);
            for (uint32_t inside = address + 1; inside < code_[index].end(); inside++) {
                if (map_.has(inside, kAccessed | kPointedAt)) reject(SkipReason::kDataInCode);
                if (map_.has(inside, kCalled)) reject(SkipReason::kOverlapping);
            }
            if (index <= function_.entry) continue;
            bool pointed_at = map_.has(address, kPointedAt);
            if ((uses_labels && pointed_at) ||
                ((uses_labels || jumps_indirectly_) && map_.has(address, kGuessed)))
                anchor(index);
            else if (pointed_at && code_[index].is_call())  // listed by `-pg -mrecord-mcount`
                code_[index].anchored = true;
            else if (pointed_at)
                reject(SkipReason::kDataInCode);
            else if ((takes_label_ || !function_.certainly_called) &&
                     map_.has(address, kGuessed))  // it may be a cold part
                code_[index].anchored = true;
        }
    }

    void flood() {
        anchor(0);
        while (!roots_.empty()) {
            uint32_t index = roots_.back();
            roots_.pop_back();
            for (; !code_[index].reached; index++) {
                Instruction& instruction = code_[index];
                instruction.reached = true;
                if (instruction.is_direct_branch())
                    if (uint32_t next = function_.destination_of(instruction); next != kNowhere)
                        roots_.push_back(next);
                if (instruction.last || !instruction.falls_through()) break;
            }
        }
        for (const Instruction& instruction : code_)
            if (!instruction.reached && !instruction.is_filler() && instruction.flow != Flow::kStop)
                return reject(SkipReason::kUnreachedCode);
    }

    Exit exit_by(const Instruction& branch) const {
        // A conditional branch out of the function while its frame stands is no tail call. It stands for a
        // case that cannot happen.
        if (!branch.frameless && branch.flow == Flow::kBranch) return Exit::kNone;
        if (map_.in_plt(branch.target))
            return binary::slot_of_plt_entry(map_.file(), branch.target) ? Exit::kImport : Exit::kPlain;
        if (const std::optional<Retpoline> thunk = retpoline_at(map_.file(), branch.target))
            return thunk->target == ZYDIS_REGISTER_NONE ? Exit::kPlain : Exit::kIndirect;
        uint32_t index = map_.fragment_at(branch.target);
        if (index != kNowhere) {
            const Fragment& callee = map_.fragments()[index];
            if (callee.address == branch.target && callee.owner == index && callee.starts_like_function &&
                !callee.inferred)
                return Exit::kTailCall;
        }
        return branch.frameless ? Exit::kPlain : Exit::kNone;
    }

    void find_exits() {
        bool gone_for_good = false;
        for (Instruction& instruction : code_) {
            if (instruction.flow == Flow::kReturn) instruction.exit = Exit::kPlain;
            if (instruction.is_direct_branch() && !function_.contains(instruction.target))
                instruction.exit = exit_by(instruction);
            if (instruction.branched_to || instruction.anchored) gone_for_good = false;
            if (gone_for_good) instruction.exit = Exit::kNone;
            if (instruction.stack_switch == Switch::kForGood) gone_for_good = true;
        }
        for (const FunctionCode::Piece& piece : function_.pieces) {
            const Instruction& final = final_instruction(piece);
            bool runs_on =
                final.reached && final.falls_through() && !final.is_call() && final.flow != Flow::kBreakpoint;
            bool stays_inside = function_.contains(code_[piece.end - 1].end());
            if (runs_on && !stays_inside && final.frameless && function_.untraceable == SkipReason::kNone)
                function_.untraceable = SkipReason::kFallsThrough;
        }
    }

    // The last instruction of a piece, not counting the no-ops that it leads to.
    const Instruction& final_instruction(const FunctionCode::Piece& piece) const {
        uint32_t index = piece.end - 1;
        while (index > piece.first && code_[index].flow == Flow::kNop && code_[index].reached &&
               code_[index - 1].falls_through())
            index--;
        return code_[index];
    }

    void mark_padding() {
        for (const Instruction& instruction : code_) {
            if (instruction.reached || !instruction.is_filler()) continue;
            for (uint32_t address = instruction.address; address < instruction.end(); address++)
                map_.mark(address, kSpare);
        }
        for (size_t piece = 0; piece < fragments_.size(); piece++) {
            const Instruction& last = code_[function_.pieces[piece].end - 1];
            // A call that ends a fragment while its frame stands has nothing to return to.
            if (last.reached && last.falls_through() && (!last.is_call() || last.frameless)) continue;
            mark_padding_after(map_.fragments()[fragments_[piece]]);
        }
    }

    void mark_padding_after(const Fragment& fragment) {
        uint32_t end = fragment.end();
        while (end < fragment.gap_end) {
            auto filler = decode(map_.file().bytes_at(end).first(fragment.gap_end - end), end);
            if (!filler || !filler->is_filler()) break;
            end = filler->end();
        }
        if (end == fragment.gap_end) end += fragment.slack;
        for (uint32_t address = fragment.end(); address < end && !map_.has(address, kAnyReference); address++)
            map_.mark(address, kSpare);
    }

    CodeMap& map_;
    std::span<const uint32_t> fragments_;
    FunctionCode function_;
    std::vector<Instruction>& code_ = function_.code;
    std::vector<uint32_t> tables_;
    std::vector<uint32_t> roots_;
    bool takes_label_ = false;  // its own code computes an address inside it
    bool jumps_indirectly_ = false;
    bool jumps_to_pointers_ = false;
};

}  // namespace

bool FunctionCode::contains(uint32_t at) const {
    return std::ranges::any_of(
        pieces, [&](const Piece& piece) { return at - piece.range.address < piece.range.size; });
}

uint32_t FunctionCode::index_at(uint32_t at) const {
    for (const Piece& piece : pieces) {
        if (at - piece.range.address >= piece.range.size) continue;
        auto end = code.begin() + piece.end;
        auto found = std::ranges::lower_bound(code.begin() + piece.first, end, at, {}, &Instruction::address);
        if (found != end && found->address == at) return found - code.begin();
    }
    return kNowhere;
}

uint32_t FunctionCode::destination_of(const Instruction& branch) const {
    return branch.target == address() ? entry : index_at(branch.target);
}

FunctionCode analyse_function(CodeMap& map, std::span<const uint32_t> fragments) {
    return Analysis(map, fragments).run();
}

}  // namespace luge::patch
