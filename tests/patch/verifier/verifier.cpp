// Checks the plan's tables, then each function alone: as installed, during its demotion, after it, and once
// removed.
#include "patch/verifier/verifier.h"

#include <map>

#include "patch/verifier/walk.h"

namespace luge::verifier {
namespace {

using channel::CodeChange;
using patch::Plan;
using patch::PlannedFunction;

void check_tables(const Plan& plan) {
    auto fits = [](patch::Slice slice, size_t size) { return uint64_t{slice.first} + slice.count <= size; };
    for (const PlannedFunction& function : plan.functions) {
        size_t changes = plan.changes.size();
        if (!fits(function.parts, plan.parts.size()) || !fits(function.install, changes) ||
            !fits(function.demote, changes) || !fits(function.silence, changes) ||
            !fits(function.remove, changes) || !fits(function.copies, plan.copies.size()) ||
            !fits(function.demotion_fields, plan.demotion_fields.size()))
            throw Fault("a slice of the function at {:#x} is outside its table", function.address);
    }
    if (!std::ranges::is_sorted(plan.functions, {}, &PlannedFunction::address) ||
        !std::ranges::is_sorted(plan.unwind_rows, {}, &channel::UnwindRow::stub_offset) ||
        !std::ranges::is_sorted(plan.islands, {}, &patch::Island::address) ||
        !std::ranges::is_sorted(plan.absolute_fields))
        throw Fault("a table is out of order");

    std::vector<CodeChange> installed;
    for (const PlannedFunction& function : plan.functions)
        for (const CodeChange& change : function.install.of(plan.changes)) installed.push_back(change);
    std::ranges::sort(installed, {}, &CodeChange::address);
    auto overlap = std::ranges::adjacent_find(installed, [](const CodeChange& one, const CodeChange& next) {
        return one.address + one.size > next.address;
    });
    if (overlap != installed.end()) throw Fault("changes overlap at {:#x}", overlap->address);
}

// The walk finds overwritten code of the function itself. Any other byte must be padding that never runs.
void check_borrowed_byte(const OriginalCode& original, uint32_t address) {
    constexpr uint32_t kMostBetweenSections = 64;
    uint32_t start = address + 1;
    while (address - (start - 1) < kMostBetweenSections && !original.file().loaded_section_at(start - 1))
        start--;
    const Step* before = nullptr;
    while ((before = original.step_over(start - 1)) && before->is_filler()) start = before->address;
    if (start > address) throw Fault("the change at {:#x} overwrites the code of another function", address);
    bool follows_end =
        before && (before->ends_flow() ||
                   (before->kind == Kind::kCall && original.file().is_frameless(before->address) == false));
    auto is_real = [](const Target& target) {
        return target.way == Target::Way::kBranch || target.way == Target::Way::kCertain;
    };
    if (!follows_end || std::ranges::any_of(original.targets_in({start, address + 1 - start}), is_real))
        throw Fault("the padding at {:#x} can run", address);
}

// A thread may be about to fetch these bytes, so they must be one store, inside one instruction.
void check_live_change(const Subject& subject, const CodeChange& change) {
    const PatchedCode& patched = subject.patched;
    constexpr uint64_t kCacheLine = 64;
    uint64_t address = patched.address_of(change);
    if (address / kCacheLine != (address + change.size - 1) / kCacheLine)
        throw Fault("the change at {:#x} crosses a cache line", address);
    auto ends_it = [&](const CodeChange& jump) {
        return jump.address <= address && address + change.size == jump.address + jump.size;
    };
    bool starts_instruction = change.in_stubs || subject.original.step_at(address) != nullptr;
    bool within = (!change.in_stubs &&
                   std::ranges::any_of(subject.function.install.of(subject.plan.changes), ends_it)) ||
                  (starts_instruction && patched.decode(address).info.length >= change.size);
    if (!within) throw Fault("the change at {:#x} spans instructions that a thread may be between", address);
}

Subject subject_of(const OriginalCode& original, PatchedCode& patched, const Plan& plan,
                   const PlannedFunction& function) {
    Subject subject{original, patched, plan, function, {{function.address, function.size}}};
    for (patch::CodeRange part : function.parts.of(plan.parts)) subject.ranges.push_back(part);
    return subject;
}

// Changes that do not fit are passed over, as in the runtime.
void check_removal(const Subject& subject, PatchedCode& patched) {
    for (const CodeChange& change : subject.function.remove.of(subject.plan.changes)) {
        if (!patched.fits(change)) continue;
        check_live_change(subject, change);
        patched.apply(change);
    }
    walk(subject, Stage::kUntraced);
}

// By the lender's address.
using Borrowers = std::multimap<uint32_t, const PlannedFunction*>;

void check_function(const OriginalCode& original, PatchedCode& patched, const Plan& plan,
                    const patch::PlanOptions& options, const PlannedFunction& function,
                    const Borrowers& borrowers) {
    bool traced = function.skipped == patch::SkipReason::kNone;
    if (function.essential
            ? function.demote.count != 0 && !traced
            : (function.demote.count != 0) != traced || (!traced && function.install.count != 0))
        throw Fault("its changes do not suit its kind");
    if (!traced && !function.essential) return;

    const Subject subject = subject_of(original, patched, plan, function);
    std::optional<Subject> lender;
    if (function.lender != 0) {
        const auto found =
            std::ranges::lower_bound(plan.functions, function.lender, {}, &PlannedFunction::address);
        if (found == plan.functions.end() || found->address != function.lender || found->lender != 0 ||
            found->skipped != patch::SkipReason::kNone)
            throw Fault("its lender is no traced function that stands alone");
        lender.emplace(subject_of(original, patched, plan, *found));
    }
    // A lender is walked with its borrowers' islands in place, which shows that it never runs those bytes.
    auto install_borrowers = [&] {
        for (auto [next, end] = borrowers.equal_range(function.address); next != end; ++next)
            for (const CodeChange& change : next->second->install.of(plan.changes)) patched.apply(change);
    };
    install_borrowers();
    for (const CodeChange& change : function.install.of(plan.changes)) {
        if (change.in_stubs) throw Fault("its installation changes a stub");
        for (uint32_t address = change.address; address < change.address + change.size; address++)
            if (!subject.contains(address) && !(lender && lender->contains(address)))
                check_borrowed_byte(original, address);
        patched.apply(change);
    }
    walk(subject, !traced ? Stage::kUntraced : options.is_running ? Stage::kAttached : Stage::kTimed);

    // A walk after every change would take quadratic time, so only the first and the last have one.
    uint32_t applied = 0;
    for (const CodeChange& change : function.demote.of(plan.changes)) {
        check_live_change(subject, change);
        patched.apply(change);
        if (++applied == function.demote.count)
            walk(subject, Stage::kDemoted);
        else if (applied == 1)
            walk(subject, Stage::kDemoting);
    }
    auto install_afresh = [&] {
        patched.undo_all();
        install_borrowers();
        for (const CodeChange& change : function.install.of(plan.changes)) patched.apply(change);
    };
    if (traced && options.is_removable) {
        check_removal(subject, patched);  // of the demoted function
        install_afresh();
        check_removal(subject, patched);
    }
    if (traced && (function.essential || borrowers.contains(function.address))) {
        install_afresh();
        for (const CodeChange& change : function.silence.of(plan.changes)) patched.apply(change);
        walk(subject, Stage::kUntraced);
    }
}

}  // namespace

std::vector<std::string> verify(const std::filesystem::path& file, const Plan& plan,
                                const patch::PlanOptions& options) {
    std::vector<std::string> faults;
    if (plan.functions.empty()) return faults;
    try {
        check_tables(plan);
        OriginalCode original(file, plan);
        PatchedCode patched(original.file(), plan);
        Borrowers borrowers;
        for (const PlannedFunction& function : plan.functions)
            if (function.lender != 0) borrowers.emplace(function.lender, &function);
        for (const PlannedFunction& function : plan.functions) {
            try {
                check_function(original, patched, plan, options, function, borrowers);
            } catch (const Fault& fault) {
                faults.push_back(fmt::format("function {:#x}: {}", function.address, fault.what()));
            }
            patched.undo_all();
        }
    } catch (const Fault& fault) {
        faults.emplace_back(fault.what());
    }
    return faults;
}

}  // namespace luge::verifier
