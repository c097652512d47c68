// The stages of planning: survey the code, analyse each function, place its patch sites, write its stubs.
#include "patch/planner.h"

#include <algorithm>
#include <cstring>

#include "channel/helper_hook.h"
#include "channel/layout.h"
#include "channel/probe.h"
#include "patch/ownership.h"
#include "patch/x86_64/debugger_file.h"
#include "patch/x86_64/event_sleds.h"
#include "patch/x86_64/increments.h"
#include "patch/x86_64/jumps.h"
#include "patch/x86_64/moved_sleds.h"
#include "patch/x86_64/own_calls.h"
#include "patch/x86_64/stubs.h"
#include "support/parallel.h"

namespace luge::patch {
namespace {

constexpr size_t kFunctionsPerPart = 256;
constexpr size_t kNeighboursTried = 12;  // on each side; a short jump reaches no further

std::string reason_to_skip(const binary::ElfFile& file) {
    if (file.segments().empty()) return "it holds only debug information";
    if (file.has_text_relocations()) return "it has text relocations, so the loader rewrites its code";
    if (file.find_section(".go.buildinfo") || file.find_section(".note.go.buildid") ||
        file.find_section(".gopclntab"))
        return "it was built by Go, whose runtime inspects its own program counter";
    if (file.soname() == "libjvm.so")
        return "it is a Java virtual machine, which inspects its own program counter";
    if (file.high_address() > INT32_MAX) return "it reaches beyond the 2 GiB that a jump can span";
    return {};
}

// One function on its way through the stages.
struct Job {
    std::vector<uint32_t> fragments;  // the entry's first
    std::vector<const Hook*> hooks;
    FunctionCode function;
    std::vector<uint32_t> own_calls;
    std::vector<uint32_t> increments;
    Placement placement;
    SkipReason skipped = SkipReason::kNone;
    bool traced = false;
    bool only_ends_calls = false;  // it has exit probes alone, for the PlanOptions::entries that jump to it
    bool placed = false;
    bool lends = false;
    uint32_t lender = 0;
    std::vector<uint32_t> continues_in;  // the jobs that it jumps to, and whose exits end its calls

    bool must_stay_timed() const { return !hooks.empty() || function.switches_stacks || !own_calls.empty(); }
    bool is_essential() const { return must_stay_timed() || !increments.empty(); }
    ProbePoints points() const {
        return {(traced && !only_ends_calls) || std::ranges::any_of(hooks, &Hook::at_entry),
                traced || std::ranges::any_of(hooks, &Hook::at_exit), own_calls, increments};
    }
};

bool is_straight(const FunctionCode& function) {
    return std::ranges::none_of(function.code, [](const Instruction& instruction) {
        const bool loops = instruction.is_direct_branch() && instruction.target <= instruction.address;
        const bool leaves = instruction.exit != Exit::kNone && instruction.flow != Flow::kReturn;
        const bool is_system_call =
            instruction.pinned && !instruction.is_marker && instruction.flow == Flow::kNext;
        return instruction.reached && (loops || leaves || is_system_call || instruction.is_call() ||
                                       instruction.flow == Flow::kIndirectJump);
    });
}

void add_to_field(uint8_t* field, uint32_t amount) {
    uint32_t value = 0;
    std::memcpy(&value, field, sizeof value);
    value += amount;
    std::memcpy(field, &value, sizeof value);
}

void append_part(PlanPart& to, PlanPart part) {
    Plan& whole = to.plan;
    Plan& plan = part.plan;
    auto base = static_cast<uint32_t>(whole.stubs.size());
    for (SledJump jump : part.sled_jumps)
        to.sled_jumps.push_back(
            {jump.sled, base + jump.field, jump.next_copy != 0 ? base + jump.next_copy : 0});
    for (uint32_t offset : part.routine_fields) add_to_field(&plan.stubs[offset], -base);
    for (uint32_t offset : plan.relative_fields) add_to_field(&plan.stubs[offset], -base);
    whole.stubs.insert(whole.stubs.end(), plan.stubs.begin(), plan.stubs.end());
    for (auto fields : {&Plan::id_fields, &Plan::relative_fields, &Plan::absolute_fields})
        for (uint32_t offset : plan.*fields) (whole.*fields).push_back(base + offset);
    for (channel::UnwindRow row : plan.unwind_rows)
        whole.unwind_rows.push_back({base + row.stub_offset, row.address, row.stack_depth, row.is_copy});

    for (PlannedFunction function : plan.functions) {
        function.parts.first += whole.parts.size();
        function.copies.first += whole.copies.size();
        for (Slice* slice : {&function.install, &function.demote, &function.silence, &function.remove})
            slice->first += whole.changes.size();
        function.demotion_fields.first += whole.demotion_fields.size();
        whole.functions.push_back(function);
    }
    for (channel::CodeChange change : plan.changes) {
        if (change.in_stubs) change.address += base;
        if (change.before_field != channel::kNoField) add_to_field(&change.before[change.before_field], base);
        if (change.after_field != channel::kNoField) add_to_field(&change.after[change.after_field], base);
        whole.changes.push_back(change);
    }
    for (channel::DemotionField field : plan.demotion_fields)
        whole.demotion_fields.push_back({base + field.stub_offset, field.kind});
    for (channel::Copy copy : plan.copies) whole.copies.push_back({copy.address, base + copy.stub_offset});
    whole.parts.insert(whole.parts.end(), plan.parts.begin(), plan.parts.end());
    whole.islands.insert(whole.islands.end(), plan.islands.begin(), plan.islands.end());
}

class Planner {
public:
    Planner(const binary::ElfFile& file, const PlanOptions& options)
        : file_(file),
          options_(options),
          map_(file),
          hooks_increments_(options.hooks_own_calls && uses_coz(file)) {}

    Plan run() {
        if (!options_.only_hooks) moved_sleds_ = choose_moved_sleds(map_);
        assign_owners(map_);
        make_jobs();
        attach_hooks();
        parallel_for(jobs_.size(), [&](size_t index, unsigned) { analyse(jobs_[index]); });
        if (!options_.trace_functions) choose_entries();
        // The functions that found no room in place compete for padding, so they go one at a time, and the
        // essential ones first.
        for (bool essential : {true, false})
            for (Job& job : jobs_)
                if (job.is_essential() == essential) place_with_all_tactics(job);
        for (size_t index = 0; index < jobs_.size(); index++) place_with_a_lender(index);
        drop_entries_without_exits();

        PlanPart whole;
        whole.plan.placed_hooks = placed_hooks();
        whole.plan.unhooked_calls = unhooked_calls();
        std::erase_if(jobs_, [&](const Job& job) { return !is_listed(job); });
        write(whole);
        return std::move(whole.plan);
    }

private:
    void make_jobs() {
        const std::vector<Fragment>& fragments = map_.fragments();
        job_of_fragment_.resize(fragments.size(), kNowhere);
        for (uint32_t index = 0; index < fragments.size(); index++) {
            if (fragments[index].owner != index) continue;
            job_of_fragment_[index] = jobs_.size();
            jobs_.push_back({.fragments = {index}});
        }
        for (uint32_t index = 0; index < fragments.size(); index++)
            if (fragments[index].owner != index)
                jobs_[job_of_fragment_[fragments[index].owner]].fragments.push_back(index);
    }

    void attach_hooks() {
        if (options_.hooks.empty()) return;
        std::vector<binary::Symbol> symbols = file_.dynamic_symbols();
        // A function that has a helper need not be exported.
        if (std::ranges::any_of(options_.hooks, channel::is_helper_hook, &Hook::id))
            std::ranges::copy(file_.symbols(), std::back_inserter(symbols));
        for (const binary::Symbol& symbol : symbols) {
            for (const Hook& hook : options_.hooks)
                if (hook.address == 0 && symbol.is_function() && symbol.name == hook.symbol)
                    attach_hook(hook, symbol.address);
        }
        for (const Hook& hook : options_.hooks)
            if (hook.address != 0) attach_hook(hook, hook.address);
    }

    void attach_hook(const Hook& hook, uint64_t address) {
        const uint32_t index = map_.fragment_at(address);
        const bool is_entry = index != kNowhere && map_.fragments()[index].address == address;
        const uint32_t job = is_entry ? job_of_fragment_[index] : kNowhere;
        hooked_.emplace_back(&hook, job);
        if (job != kNowhere && std::ranges::count(jobs_[job].hooks, &hook) == 0)
            jobs_[job].hooks.push_back(&hook);
    }

    // A hook counts only if every version of its symbol has it.
    std::vector<uint32_t> placed_hooks() const {
        std::vector<uint32_t> ids;
        for (const Hook& hook : options_.hooks) {
            bool found = false;
            bool placed = true;
            for (auto [wanted, job] : hooked_) {
                if (wanted != &hook) continue;
                found = true;
                placed = placed && job != kNowhere && jobs_[job].placed;
            }
            if (found && placed) ids.push_back(hook.address != 0 ? hook.address : hook.id);
        }
        return ids;
    }

    std::vector<uint32_t> unhooked_calls() const {
        std::vector<uint32_t> addresses;
        for (const Job& job : jobs_) {
            for (uint32_t index : job.own_calls)
                if (!std::ranges::binary_search(job.placement.own_calls, index))
                    addresses.push_back(job.function.code[index].address);
            for (uint32_t index : job.increments)
                if (!std::ranges::binary_search(job.placement.increments, index))
                    addresses.push_back(job.function.code[index].address);
        }
        return addresses;
    }

    bool may_have_own_calls(const Job& job) const {
        return options_.hooks_own_calls && std::ranges::any_of(job.fragments, [&](uint32_t index) {
                   return map_.fragments()[index].may_have_own_calls;
               });
    }

    void analyse(Job& job) {
        if (options_.only_hooks && job.hooks.empty() && !hooks_increments_ && !may_have_own_calls(job))
            return;
        job.function = analyse_function(map_, job.fragments);
        // An undecodable function may be data, which often has the two bytes of a `syscall` by chance.
        if (may_have_own_calls(job) && job.function.flaw != SkipReason::kUndecodable)
            job.own_calls = find_own_calls(map_, job.function);
        if (hooks_increments_) job.increments = find_increments(file_, job.function);
        job.skipped =
            job.function.untraceable == SkipReason::kNotCalled || job.function.flaw == SkipReason::kNone
                ? job.function.untraceable
                : job.function.flaw;
        job.traced = options_.trace_functions && job.skipped == SkipReason::kNone && !head_of(job).inferred;
        if (options_.trace_functions) place(job, Tactics::kInPlace);
    }

    uint32_t job_at(uint32_t address) const {
        const uint32_t fragment = map_.fragment_at(address);
        return fragment == kNowhere ? kNowhere : job_of_fragment_[map_.fragments()[fragment].owner];
    }

    void choose_entries() {
        std::vector<uint32_t> selected;
        for (uint32_t address : options_.entries) {
            const uint32_t index = job_at(address);
            if (index == kNowhere || head_of(jobs_[index]).address != address) continue;
            jobs_[index].traced = jobs_[index].skipped == SkipReason::kNone;
            if (jobs_[index].traced) selected.push_back(index);
        }
        for (size_t next = 0; next < selected.size(); next++) follow_jumps(jobs_[selected[next]], selected);
        for (Job& job : jobs_) place(job, Tactics::kInPlace);
    }

    void follow_jumps(Job& job, std::vector<uint32_t>& selected) {
        for (Instruction& jump : job.function.code) {
            if (!jump.is_direct_branch() || (jump.exit != Exit::kTailCall && jump.exit != Exit::kPlain))
                continue;
            const uint32_t index = job_at(jump.target);
            if (index == kNowhere || jobs_[index].skipped != SkipReason::kNone ||
                std::ranges::any_of(job.hooks, &Hook::at_exit)) {
                jump.exit = Exit::kPlain;
                continue;
            }
            Job& next = jobs_[index];
            if (!next.traced) {
                next.traced = next.only_ends_calls = true;
                selected.push_back(index);
            }
            if (next.only_ends_calls || jump.exit == Exit::kPlain) jump.exit = Exit::kNone;
            job.continues_in.push_back(index);
        }
    }

    // A function that jumps to an untraced one is not traced either, since its calls would never end.
    void drop_entries_without_exits() {
        for (bool has_changed = true; std::exchange(has_changed, false);) {
            for (Job& job : jobs_) {
                if (!job.traced ||
                    std::ranges::all_of(job.continues_in, [&](uint32_t next) { return jobs_[next].traced; }))
                    continue;
                job.traced = false;
                job.skipped = SkipReason::kNoRoomAtExit;
                has_changed = true;
            }
        }
    }

    void place(Job& job, Tactics tactics) {
        if (job.placed || job.function.flaw != SkipReason::kNone || (!job.traced && !job.is_essential()))
            return;
        job.placement = place_patch_sites(map_, job.function, job.points(), tactics);
        job.placed = job.placement.failure == SkipReason::kNone;
    }

    void place_with_all_tactics(Job& job) {
        place(job, Tactics::kAll);
        if (job.placed || !job.traced) return;
        job.traced = false;
        job.skipped = job.placement.failure;
        place(job, Tactics::kAll);
    }

    // Unoptimised code has no padding, and a function that only calls others has no run that is long enough.
    void place_with_a_lender(size_t index) {
        Job& job = jobs_[index];
        if (job.placed || !options_.trace_functions ||
            (job.skipped != SkipReason::kNoRoomAtEntry && job.skipped != SkipReason::kNoRoomAtExit))
            return;
        for (size_t step = 1; step <= 2 * kNeighboursTried; step++) {
            const size_t other = step % 2 == 1 ? index - (step + 1) / 2 : index + step / 2;
            if (other >= jobs_.size() || !jobs_[other].traced || jobs_[other].lender != 0) continue;
            const Lender lender{jobs_[other].function, jobs_[other].placement};
            job.placement = place_patch_sites(map_, job.function, {true, true, job.own_calls, job.increments},
                                              Tactics::kAll, &lender);
            if (job.placement.failure != SkipReason::kNone) continue;
            job.skipped = SkipReason::kNone;
            job.traced = job.placed = jobs_[other].lends = true;
            job.lender = lender.function.address();
            return;
        }
    }

    const Fragment& head_of(const Job& job) const { return map_.fragments()[job.fragments.front()]; }

    bool is_listed(const Job& job) const {
        if (job.placed) return true;
        // A fragment that starts with a frame and has neither a name nor a caller is no function, but a cold
        // part whose parent was not found.
        const Fragment& head = head_of(job);
        bool is_function = head.starts_like_function || head.address == file_.entry_point() ||
                           map_.has(head.address, kCalled | kPointedAt);
        return options_.trace_functions && is_function && !head.inferred;
    }

    void write(PlanPart& whole) {
        Plan& plan = whole.plan;
        std::vector<uint32_t> addresses;
        addresses.reserve(jobs_.size());
        for (const Job& job : jobs_) addresses.push_back(job.function.address());
        std::function<uint32_t(uint32_t)> index_of = [&](uint32_t address) {
            return static_cast<uint32_t>(std::ranges::lower_bound(addresses, address) - addresses.begin());
        };

        std::vector<PlanPart> parts((jobs_.size() + kFunctionsPerPart - 1) / kFunctionsPerPart);
        parallel_for(parts.size(), [&](size_t part, unsigned) {
            size_t end = std::min(jobs_.size(), (part + 1) * kFunctionsPerPart);
            for (size_t index = part * kFunctionsPerPart; index < end; index++)
                write_function(std::move(jobs_[index]), index_of, parts[part]);
            Assembler(file_, parts[part]).align(kCacheLine);
        });

        static_assert(channel::kRoutineTableSize % kCacheLine == 0);
        plan.stubs.resize(channel::kRoutineTableSize);
        for (PlanPart& part : parts) append_part(whole, std::move(part));
        write_moved_sleds(file_, moved_sleds_, whole);
        if (!options_.only_hooks) write_event_sleds(file_, options_.is_running, whole);
        std::ranges::sort(plan.islands, {}, &Island::address);
        append_debugger_file(plan, file_.low_address() / channel::kPageSize * channel::kPageSize);
    }

    void write_function(Job job, const std::function<uint32_t(uint32_t)>& index_of, PlanPart& part) const {
        const FunctionCode& function = job.function;
        PlannedFunction planned{.address = function.address(),
                                .size = function.pieces.front().range.size,
                                .skipped = job.skipped,
                                .essential = job.placed && job.is_essential(),
                                .is_straight = is_straight(function),
                                .has_sleds = job.placed && std::ranges::any_of(function.code,
                                                                               [](const Instruction& each) {
                                                                                   return each.is_moved_sled;
                                                                               }),
                                .lender = job.lender};
        if (!job.traced && job.skipped == SkipReason::kNone) planned.skipped = SkipReason::kNotWanted;
        planned.parts = {static_cast<uint32_t>(part.plan.parts.size()),
                         static_cast<uint32_t>(function.pieces.size() - 1)};
        for (const FunctionCode::Piece& piece : std::span(function.pieces).subspan(1))
            part.plan.parts.push_back(piece.range);
        if (job.placed)
            write_stubs(file_,
                        {function, job.placement, job.hooks, job.traced, !job.only_ends_calls,
                         options_.trace_functions && options_.is_demotable && !job.must_stay_timed(),
                         job.lends, index_of, options_.is_removable, options_.is_running},
                        planned, part);
        part.plan.functions.push_back(planned);
    }

    const binary::ElfFile& file_;
    const PlanOptions& options_;
    CodeMap map_;
    bool hooks_increments_;
    std::vector<binary::Sled> moved_sleds_;
    std::vector<Job> jobs_;  // by address
    std::vector<uint32_t> job_of_fragment_;
    std::vector<std::pair<const Hook*, uint32_t>> hooked_;  // the job of each version of each hook's symbol
};

}  // namespace

Plan make_plan(const binary::ElfFile& file, const PlanOptions& options) {
    if (std::string reason = reason_to_skip(file); !reason.empty()) return {.module_skipped = reason};
    if (options.only_hooks && options.hooks.empty() && !may_have_own_calls(file) && !uses_coz(file))
        return {};
    return Planner(file, options).run();
}

}  // namespace luge::patch
