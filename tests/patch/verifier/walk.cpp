// A position is a pair: where the patched code is, and which original instruction is due.
#include "patch/verifier/walk.h"

#include <map>
#include <set>

#include "patch/verifier/counting_check.h"
#include "patch/verifier/equivalence.h"
#include "patch/verifier/exit_rules.h"
#include "patch/verifier/filter_check.h"
#include "patch/verifier/guard_check.h"
#include "patch/verifier/own_call_check.h"

namespace luge::verifier {
namespace {

using channel::Probe;

constexpr int64_t kRedZone = 128;

struct Position {
    uint64_t at;
    uint64_t due;
    bool entering = false;  // a call has begun, and nothing has recorded it yet
    bool exit_probed = false;
    bool is_counted = false;     // the call is known not to be chosen; in the module, any call may be
    bool is_filtered = false;    // a filter has found that it is chosen
    bool taken = false;          // the conditional branch that is due is known to be taken
    bool left_stack = false;     // for good, so the function has no exit to make
    bool pushed_return = false;  // the stub was called, and has yet to drop the return address
    bool is_hooked = false;      // the increment that is due has had its hook

    auto operator<=>(const Position&) const = default;  // NOLINT(modernize-use-nullptr)
};

class Walk {
public:
    Walk(const Subject& subject, Stage stage)
        : subject_(subject),
          patched_(subject.patched),
          is_attached_(stage == Stage::kAttached),
          stage_(is_attached_ ? Stage::kTimed : stage) {
        for (patch::CodeRange range : subject.ranges) {
            pieces_.push_back(subject.original.steps_in(range));
            seen_.emplace_back(pieces_.back().size());
        }
    }

    void run() {
        add_roots();
        follow_open_paths();
        check_bare_returns();
        for (size_t piece = 0; piece < pieces_.size(); piece++)
            for (size_t index = 0; index < pieces_[piece].size(); index++)
                if (const Step& step = pieces_[piece][index];
                    seen_[piece][index] == 0 && !step.is_filler() && step.kind != Kind::kTrap)
                    throw Fault("nothing known leads to the code at {:#x}", step.address);
        if (!is_attached_) return;
        add_stopped_threads();
        follow_open_paths();
    }

private:
    // The bits of `seen_`. The rest is for positions in the module, one bit for each mix of their flags.
    static constexpr uint8_t kExecuted = 1;
    static constexpr uint8_t kEntering = 4;

    void follow_open_paths() {
        while (!open_.empty()) {
            Position position = open_.back();
            open_.pop_back();
            if (patched_.in_stubs(position.at))
                step_in_stub(position);
            else
                step_in_module(position);
        }
    }

    // A thread that is stopped at any instruction goes on at that instruction's copy, or where it is. Nothing
    // has recorded its call, so it owes no exit.
    void add_stopped_threads() {
        std::map<uint64_t, uint64_t> resume_at;
        for (size_t piece = 0; piece < pieces_.size(); piece++)
            for (size_t index = 0; index < pieces_[piece].size(); index++)
                if (const uint8_t seen = seen_[piece][index]; seen != 0 && (seen & kEntering) == 0)
                    resume_at[pieces_[piece][index].address] = pieces_[piece][index].address;
        for (const channel::Copy& copy : subject_.function.copies.of(subject_.plan.copies))
            resume_at[copy.address] = patched_.stubs_address() + copy.stub_offset;
        for (auto [due, at] : resume_at) open_.push_back({.at = at, .due = due, .left_stack = true});
    }

    bool has_step(Kind kind) const {
        return std::ranges::any_of(pieces_, [&](std::span<const Step> piece) {
            return std::ranges::count(piece, kind, &Step::kind) != 0;
        });
    }

    void add_roots() {
        uint64_t start = subject_.function.address;
        uint64_t entry = find(start).first->kind == Kind::kMarker ? find(start).first->end() : start;
        open_.push_back({.at = start, .due = start, .entering = true});
        bool jumps_indirectly = has_step(Kind::kIndirectJump);
        for (patch::CodeRange range : subject_.ranges) {
            for (const Target& target : subject_.original.targets_in(range)) {
                bool is_own = subject_.contains(target.source);
                bool possible = target.way == Target::Way::kCertain ||
                                (target.way == Target::Way::kBranch && !is_own) ||
                                (target.way == Target::Way::kTable && is_own && jumps_indirectly) ||
                                (target.way == Target::Way::kConstant && jumps_indirectly);
                const Step* step = possible ? subject_.original.step_at(target.address) : nullptr;
                bool entering = target.address - start <= entry - start;
                if (step && step->kind == Kind::kReturn && jumps_indirectly && !entering &&
                    !patched_.is_changed(step->address, step->size))
                    bare_returns_.insert(step->address);
                else if (step)
                    open_.push_back({.at = step->address, .due = step->address, .entering = entering});
            }
            // Code that only another unwind entry's last instruction leads to.
            const Step* before = subject_.original.step_over(range.address - 1);
            if (range.address != start && before && before->kind == Kind::kPlain)
                open_.push_back({range.address, range.address});
        }
    }

    // A return that is left as it is has its probe in the guards of all the indirect jumps.
    void check_bare_returns() {
        for (uint64_t address : bare_returns_) {
            *find(address).second |= kExecuted;
            for (std::span<const Step> piece : pieces_)
                for (const Step& step : piece)
                    if (stage_ != Stage::kUntraced && step.kind == Kind::kIndirectJump &&
                        !guards_.contains({step.address, address}))
                        throw Fault("the exit at {:#x} has no probe on the way from {:#x}", address,
                                    step.address);
        }
    }

    std::pair<const Step*, uint8_t*> find(uint64_t address) {
        for (size_t piece = 0; piece < pieces_.size(); piece++) {
            auto found = std::ranges::lower_bound(pieces_[piece], address, {}, &Step::address);
            if (found != pieces_[piece].end() && found->address == address)
                return {&*found, &seen_[piece][found - pieces_[piece].begin()]};
        }
        throw Fault("control reaches {:#x}, where no instruction of the function starts", address);
    }

    // Control goes to `at`, where the original would go to `due`.
    void go(uint64_t at, uint64_t due, bool is_counted = false) {
        // A loop to the first byte may leave out the marker there, which does nothing.
        if (patched_.in_stubs(at) && due == subject_.function.address &&
            find(due).first->kind == Kind::kMarker)
            due = find(due).first->end();
        if (subject_.contains(due))
            open_.push_back({.at = at, .due = due, .is_counted = is_counted});
        else if (at != due)
            throw Fault("a jump to {:#x} goes to {:#x} instead", due, at);
    }

    void step_in_module(Position position) {
        if (position.at != position.due)
            throw Fault("control reaches {:#x} where {:#x} is due", position.at, position.due);
        auto [step, seen] = find(position.due);
        uint8_t bit = 2 << (position.entering + 2 * position.left_stack);
        if (*seen & bit) return;
        position.is_counted = false;
        *seen |= bit;
        if (patched_.is_changed(step->address, step->size)) return enter_stub(position);
        if (position.entering && (step->kind == Kind::kMarker || step->kind == Kind::kNop) &&
            subject_.contains(step->end())) {
            *seen |= kExecuted;
            return open_.push_back({.at = step->end(), .due = step->end(), .entering = true});
        }
        execute(position, step->end(), step->destination);
    }

    void enter_stub(Position position) {
        Decoded transfer = patched_.decode(position.at);
        if (transfer.is_direct_jump() && !patched_.in_stubs(transfer.destination())) {
            auto island = std::ranges::lower_bound(subject_.plan.islands, transfer.destination(), {},
                                                   &patch::Island::address);
            if (island == subject_.plan.islands.end() || island->address != transfer.destination() ||
                island->origin != position.due)
                throw Fault("the jump at {:#x} leads to an island that the plan does not list", position.at);
            transfer = patched_.decode(island->address);
        }
        position.pushed_return = transfer.is(ZYDIS_MNEMONIC_CALL);
        if (!transfer.is_direct() || transfer.is_conditional() || !patched_.in_stubs(transfer.destination()))
            throw Fault("control reaches {:#x}, which is overwritten", position.at);
        position.at = transfer.destination();
        open_.push_back(position);
    }

    // The instruction that is due runs. Control goes on at `next`, or branches to `destination`.
    void execute(const Position& position, uint64_t next, uint64_t destination) {
        auto [step, seen] = find(position.due);
        *seen |= kExecuted;
        if (position.entering && stage_ != Stage::kUntraced) throw Fault("the entry has no probe");
        if (!position.is_hooked && needs_increment_hook(subject_, position.due))
            throw Fault("the increment at {:#x} has no hook", position.due);
        if (stage_ != Stage::kUntraced && !position.is_counted && !position.exit_probed &&
            !position.left_stack && needs_exit_probe(subject_, *step))
            throw Fault("the exit at {:#x} has no probe", step->address);
        if (step->kind == Kind::kJump || step->kind == Kind::kConditional)
            go(destination, step->destination, position.is_counted);
        if (step->kind == Kind::kJump && is_event_sled(*step)) go(step->end(), step->end());
        if (position.taken || (step->ends_flow() && step->kind != Kind::kTrap)) return;
        if (step->kind == Kind::kTrap && !is_resumed_after(*step)) return;
        if (step->kind == Kind::kCall && !can_return(*step)) return;
        if (subject_.contains(step->end()) || patched_.in_stubs(next))
            open_.push_back({.at = next,
                             .due = step->end(),
                             .is_counted = position.is_counted,
                             .left_stack = position.left_stack});
    }

    bool is_event_sled(const Step& jump) const {
        uint32_t body = jump.destination - jump.end();
        return (body == 15 || body == 20) && subject_.original.file().section_named("xray_instr_map");
    }

    // Code after a trap that nothing else leads to is there for a signal handler to resume at.
    bool is_resumed_after(const Step& trap) {
        return subject_.contains(trap.end()) && !find(trap.end()).first->is_filler() &&
               std::ranges::count(subject_.original.targets_in({trap.end(), 1}), Target::Way::kBranch,
                                  &Target::way) == 0;
    }

    // A call with a frame cannot return to a `ret` or `jmp` that has none.
    bool can_return(const Step& call) {
        if (!subject_.contains(call.end()) || call.end() == subject_.function.address) return false;
        const ElfReader& file = subject_.original.file();
        return !find(call.end()).first->ends_flow() || file.is_frameless(call.address) != false ||
               file.is_frameless(call.end()) != true;
    }

    void step_in_stub(Position position) {
        if (!seen_in_stubs_.insert(position).second) return;
        // Stubs leave out no-ops.
        while (patched_.row_at(position.at).address != position.due && subject_.contains(position.due) &&
               find(position.due).first->kind == Kind::kNop) {
            *find(position.due).second |= kExecuted;
            position.due = find(position.due).first->end();
        }
        subject_.expect_row(position.at, position.due, position.pushed_return ? 8 : 0);
        Decoded instruction = patched_.decode(position.at);
        Position after = position;
        after.at = instruction.end();

        if (instruction.is(ZYDIS_MNEMONIC_NOP)) return open_.push_back(after);
        if (is_glue(instruction, position)) {
            after.at = instruction.destination();
            if (subject_.contains(after.due) || after.at != after.due) open_.push_back(after);
        } else if (position.pushed_return) {
            if (instruction.stack_move() != -8)
                throw Fault("the stub at {:#x} keeps its return address", position.at);
            after.pushed_return = false;
            open_.push_back(after);
        } else if (position.entering && is_counting_code(position.at)) {
            CountingExits exits = check_counting(subject_, position.at, position.due);
            open_.push_back({.at = exits.counted, .due = position.due, .is_counted = true});
            open_.push_back({.at = exits.not_counted, .due = position.due});
        } else if (std::optional<FilterExits> exits = read_exit_filter(subject_, position.at, position.due)) {
            pass_filter(position, *exits);
        } else if (is_own_call_stub(subject_, position.at, position.due)) {
            after.at = position.due;
            open_.push_back(after);
        } else if (is_probe(instruction)) {
            pass_probe(position);
        } else if (!position.is_hooked && needs_increment_hook(subject_, position.due)) {
            after.at = read_increment_hook(subject_, position.at, position.due);
            after.is_hooked = true;
            open_.push_back(after);
        } else if (std::optional<Guard> guard = read_guard(subject_, position.at, position.due)) {
            if (position.entering && stage_ != Stage::kUntraced) throw Fault("the entry has no probe");
            guards_.emplace(position.due, guard->target);
            go(guard->on_hit, guard->target);
            after.at = guard->on_miss;
            open_.push_back(after);
        } else {
            match(position, instruction);
        }
    }

    // Whether a jump in a stub only gets on to the instruction that is due, rather than being that
    // instruction.
    bool is_glue(const Decoded& jump, const Position& position) const {
        if (!jump.is_direct_jump()) return false;
        if (patched_.is_changed(jump.address, 1)) return true;
        const Step* due = subject_.original.step_at(position.due);
        if (due && due->kind == Kind::kJump && due->destination == due->address) return false;
        return jump.destination() == position.due ||
               (patched_.in_stubs(jump.destination()) &&
                patched_.row_at(jump.destination()).address == position.due);
    }

    bool is_counting_code(uint64_t at) const {
        constexpr uint64_t kMostBytesBeforeField = 16;
        if (stage_ != Stage::kDemoting && stage_ != Stage::kDemoted) return false;
        for (uint64_t field = at; field <= at + kMostBytesBeforeField; field++)
            if (subject_.has_field(field, channel::DemotionField::Kind::kSlot)) return true;
        return false;
    }

    void pass_filter(const Position& position, FilterExits exits) {
        if (stage_ == Stage::kTimed)
            throw Fault("the exit at {:#x} is filtered while calls are timed", position.due);
        Position chosen = position;
        chosen.at = exits.chosen;
        chosen.is_filtered = true;
        open_.push_back(chosen);
        Position other = position;
        other.at = exits.other;
        other.is_counted = true;
        open_.push_back(other);
    }

    bool is_probe(const Decoded& first) const {
        if (first.stack_move() != kRedZone) return false;
        Decoded push = patched_.decode(first.end());
        if (!push.is(ZYDIS_MNEMONIC_PUSH)) return false;
        Decoded call = patched_.decode(push.end());
        return call.is(ZYDIS_MNEMONIC_CALL) &&
               call.relative_address(0) - patched_.stubs_address() < channel::kRoutineTableSize;
    }

    // Checks the shape of a probe, and moves past it.
    std::pair<Probe, Decoded> read_probe(Position& position) const {
        Decoded first = patched_.decode(position.at);
        if (!is_probe(first)) throw Fault("a probe is missing at {:#x}", position.at);
        Decoded push = patched_.decode(first.end());
        Decoded call = patched_.decode(push.end());
        subject_.expect_row(first.address, position.due, 0);
        subject_.expect_row(push.address, position.due, kRedZone);
        subject_.expect_row(call.address, position.due, kRedZone + 8);
        subject_.expect_row(call.end() - 1, position.due, kRedZone + 8);
        uint64_t slot = call.relative_address(0) - patched_.stubs_address();
        if (slot % 8 != 0 || slot / 8 >= channel::kProbeKinds || push.info.operand_width != 64)
            throw Fault("the probe at {:#x} is malformed", position.at);
        position.at = call.end();
        return {static_cast<Probe>(slot / 8), push};
    }

    void pass_probe(Position position) {
        auto [probe, payload] = read_probe(position);
        uint64_t value = payload.info.raw.imm[0].value.u;
        if (probe == Probe::kEnter) {
            if (!position.entering || stage_ == Stage::kUntraced || value != subject_.id())
                throw Fault("the entry probe at {:#x} runs when the function is not entered",
                            payload.address);
            if (stage_ != Stage::kTimed) throw Fault("the demoted entry does not count");
            position.entering = false;
        } else if (probe == Probe::kLeave) {
            Decoded load = patched_.decode(position.at);
            subject_.expect_row(position.at, position.due, 0);
            if (!is_copy_of(load, subject_.original_at(position.due)))
                throw Fault("the stack switch at {:#x} is not copied", position.due);
            auto [step, seen] = find(position.due);
            *seen |= kExecuted;
            position = {.at = load.end(), .due = step->end(), .left_stack = value == 0};
            if (read_probe(position).first != Probe::kLand)
                throw Fault("the stack switch at {:#x} does not land", step->address);
        } else if (probe == Probe::kLand) {
            throw Fault("a stub lands at {:#x} without leaving", position.due);
        } else if (probe != Probe::kHook) {
            if (position.exit_probed || (stage_ == Stage::kDemoted && !position.is_filtered) ||
                stage_ == Stage::kUntraced)
                throw Fault("the exit at {:#x} has a probe too many", position.due);
            const Step& step = *find(position.due).first;
            if (step.kind == Kind::kConditional && !position.taken)
                throw Fault("the probe for {:#x} ignores its condition", position.due);
            check_exit_probe(subject_, step, probe, payload);
            position.exit_probed = true;
        }
        if ((!subject_.function.essential || subject_.function.demote.count != 0) &&
            (probe == Probe::kHook || probe == Probe::kLeave))
            throw Fault("it has a hook or a stack switch, but is not essential or can be demoted");
        open_.push_back(position);
    }

    void match(Position position, const Decoded& copy) {
        Decoded original = subject_.original_at(position.due);
        Kind kind = find(position.due).first->kind;
        if (kind == Kind::kSystemCall || kind == Kind::kMarker)
            throw Fault("the instruction at {:#x} is displaced", position.due);
        if (kind == Kind::kCall) return match_call(position, copy, original);

        auto condition = [](const Decoded& branch) { return branch.info.opcode & 0x0f; };
        bool is_jcc = original.is_conditional() && copy.is_conditional() && original.info.opcode < 0x90;
        if (is_jcc && !position.taken && condition(copy) == (condition(original) ^ 1)) {
            open_.push_back({.at = copy.destination(), .due = original.end()});
            position.at = copy.end();
            position.taken = true;
            return open_.push_back(position);
        }
        bool same = !original.is_direct() ? is_copy_of(copy, original)
                    : original.is_direct_jump() || position.taken
                        ? copy.is_direct_jump()
                        : is_jcc && condition(copy) == condition(original);
        if (!same)
            throw Fault("the stub differs at {:#x} from the instruction at {:#x}", copy.address,
                        position.due);
        execute(position, copy.end(), copy.destination());
    }

    void match_call(const Position& position, const Decoded& push, const Decoded& call) {
        uint64_t slot = push.is(ZYDIS_MNEMONIC_PUSH) ? push.relative_address(0) : 0;
        if (!std::ranges::binary_search(subject_.plan.absolute_fields, slot - patched_.stubs_address()) ||
            value_at<uint64_t>(patched_.bytes_at(slot)) != call.end())
            throw Fault("the callee of {:#x} would not see the original return address", call.address);
        Decoded jump = patched_.decode(push.end());
        subject_.expect_row(jump.address, call.address, 8);
        bool same =
            jump.is(ZYDIS_MNEMONIC_JMP) && jump.is_direct() == call.is_direct() &&
            (call.is_direct() ? jump.destination() == call.destination() : has_operand_of(jump, call, 8));
        if (!same) throw Fault("the call at {:#x} gets another callee", call.address);
        execute(position, call.end(), 0);
    }

    const Subject& subject_;
    const PatchedCode& patched_;
    bool is_attached_;
    Stage stage_;
    std::vector<std::span<const Step>> pieces_;
    std::vector<std::vector<uint8_t>> seen_;  // for each step of each piece
    std::set<Position> seen_in_stubs_;
    std::vector<Position> open_;
    std::set<uint64_t> bare_returns_;
    std::set<std::pair<uint64_t, uint64_t>> guards_;  // a jump, and the target that it is compared with
};

}  // namespace

void walk(const Subject& subject, Stage stage) { Walk(subject, stage).run(); }

}  // namespace luge::verifier
