// Each patch site has a stub: its instructions with the probes between them, and a jump back. The entry's
// site has a second stub, which counts the call and has no probes; see counted_copy.h.
#include "patch/x86_64/stubs.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>

#include "binary/imports.h"
#include "channel/probe.h"
#include "patch/counted_copy.h"
#include "patch/x86_64/counting.h"
#include "patch/x86_64/exit_filter.h"
#include "patch/x86_64/heap_filter.h"
#include "patch/x86_64/idioms.h"
#include "patch/x86_64/increments.h"
#include "patch/x86_64/jumps.h"
#include "patch/x86_64/own_calls.h"

namespace luge::patch {
namespace {

using channel::CodeChange;
using channel::kNoField;
using channel::Probe;
using Form = PatchSite::Form;

constexpr uint8_t kIgnoredPrefix = 0x2e;

CodeChange reversed(CodeChange change) {
    std::swap(change.before, change.after);
    std::swap(change.before_field, change.after_field);
    return change;
}

class StubWriter {
public:
    StubWriter(const binary::ElfFile& file, const StubRequest& request, PlannedFunction& planned,
               PlanPart& part)
        : file_(file),
          request_(request),
          function_(request.function),
          code_(request.function.code),
          planned_(planned),
          plan_(part.plan),
          sled_jumps_(part.sled_jumps),
          assembler_(file, part),
          demotable_(request.traced && request.may_be_demoted) {}

    void run() {
        planned_.copies.first = plan_.copies.size();
        planned_.demotion_fields.first = plan_.demotion_fields.size();
        for (const PatchSite& site : request_.placement.sites) write_site(site);
        for (auto [field, index] : jumps_to_copies_) assembler_.link(field, copies_.at(index));
        for (auto [jump, index] : sleds_before_copies_) sled_jumps_[jump].next_copy = copies_.at(index);
        planned_.install = append(install_);
        if (demotable_) planned_.demote = append(demote_);
        if (planned_.essential || planned_.has_sleds || request_.lends) planned_.silence = append(silence_);
        if (request_.traced && request_.is_removable) planned_.remove = append(remove_);
        planned_.copies.count = plan_.copies.size() - planned_.copies.first;
        planned_.demotion_fields.count = plan_.demotion_fields.size() - planned_.demotion_fields.first;
    }

private:
    Slice append(const std::vector<CodeChange>& changes) {
        Slice slice{static_cast<uint32_t>(plan_.changes.size()), static_cast<uint32_t>(changes.size())};
        plan_.changes.insert(plan_.changes.end(), changes.begin(), changes.end());
        return slice;
    }

    // A change that does nothing yet.
    CodeChange change_at(uint32_t address, uint32_t size, bool in_stubs) const {
        CodeChange change{address, static_cast<uint8_t>(size), in_stubs, kNoField, kNoField, {}, {}};
        std::memcpy(change.before, in_stubs ? &plan_.stubs[address] : file_.bytes_at(address).data(), size);
        return change;
    }

    CodeChange transfer(uint32_t address, bool in_stubs, uint8_t opcode, uint32_t stub) const {
        CodeChange change = change_at(address, kJumpSize, in_stubs);
        uint32_t displacement = stub - (address + kJumpSize);
        change.after[0] = opcode;
        std::memcpy(&change.after[1], &displacement, sizeof displacement);
        if (!in_stubs) change.after_field = 1;
        return change;
    }

    CodeChange short_jump(uint32_t address, bool in_stubs, uint32_t destination) const {
        CodeChange change = change_at(address, kShortJumpSize, in_stubs);
        change.after[0] = kShortJumpOpcode;
        change.after[1] = static_cast<uint8_t>(destination - (address + kShortJumpSize));
        return change;
    }

    // Where the five bytes are that lead to a site's stub.
    uint32_t transfer_address(const PatchSite& site) const {
        if (site.form == Form::kShortJump) return site.island;
        return site.form == Form::kCall ? code_[site.end - 1].end() - kJumpSize : code_[site.first].address;
    }

    void install(const PatchSite& site, uint32_t stub) {
        if (site.form == Form::kDetached) return;
        uint32_t start = code_[site.first].address;
        uint32_t address = transfer_address(site);
        install_.push_back(
            transfer(address, false, site.form == Form::kCall ? kCallOpcode : kJumpOpcode, stub));
        if (site.form == Form::kShortJump) {
            install_.push_back(short_jump(start, false, site.island));
            plan_.islands.push_back({site.island, start});
        }
        // Prefixes, not no-ops: between two instructions a signal would find unwind rules that do not hold
        // yet.
        for (; site.form == Form::kCall && start < address; start += install_.back().size) {
            install_.push_back(
                change_at(start, std::min<uint32_t>(address - start, sizeof CodeChange::after), false));
            std::fill_n(install_.back().after, install_.back().size, kIgnoredPrefix);
        }
    }

    void write_site(const PatchSite& site) {
        if (std::ranges::binary_search(request_.placement.own_calls, site.first)) {
            copies_[site.first] = assembler_.here();
            return write_own_call(file_, assembler_, code_[site.first]);
        }
        bool counts = demotable_ && site.first == function_.entry;
        // If one store cannot send the entry elsewhere, its stub starts with room for a jump.
        bool needs_room_for_jump = counts && !in_one_line(transfer_address(site) + 1, kJumpSize - 1);
        if (counts) assembler_.align(8);
        if (site.first == function_.entry) write_filtered_hook();
        uint32_t stub = assembler_.here();
        install(site, stub);

        size_t first_bypass = silence_.size();
        begin_stub(site, needs_room_for_jump);
        if (site.first == function_.entry) write_entry_probes();
        uint32_t timed_code = assembler_.here();
        first_listed_ = site.form == Form::kDetached ? site.first : site.first + 1;
        write_run(site.first, site.end);

        if (counts) {
            uint32_t counting = write_counting_stub(site, timed_code);
            // The entry goes first, so that no timed call begins whose exit is filtered out.
            demote_.insert(demote_.begin(), needs_room_for_jump
                                                ? transfer(stub, true, kJumpOpcode, counting)
                                                : retarget(transfer_address(site), stub, counting));
        }
        if (request_.is_removable) plan_removal(site, stub, first_bypass, counts);
    }

    // The entry goes first, so that no call begins whose exit has no probe.
    void plan_removal(const PatchSite& site, uint32_t stub, size_t first_bypass, bool counts) {
        std::vector<CodeChange> changes;
        if (counts) changes.push_back(reversed(demote_.front()));
        const std::optional<CodeChange> to_stub =
            can_run_in_place(site) ? single_store_to_stub(site, stub) : std::nullopt;
        if (to_stub) changes.push_back(reversed(*to_stub));
        // Other stubs may lead into this one.
        if (!to_stub || !request_.placement.redirected.empty())
            changes.insert(changes.end(), silence_.begin() + static_cast<ptrdiff_t>(first_bypass),
                           silence_.end());
        remove_.insert(site.first == function_.entry ? remove_.begin() : remove_.end(), changes.begin(),
                       changes.end());
    }

    // The whole jump or call from a site towards its stub as one change, or nothing if one store cannot write
    // it.
    std::optional<CodeChange> single_store_to_stub(const PatchSite& site, uint32_t stub) const {
        if (site.form == Form::kDetached) return std::nullopt;
        const uint32_t start = code_[site.first].address;
        CodeChange change = site.form == Form::kShortJump ? short_jump(start, false, site.island)
                                                          : transfer(start, false, kJumpOpcode, stub);
        if (site.form == Form::kCall) {
            const uint32_t prefixes = transfer_address(site) - start;
            if (prefixes + kJumpSize > sizeof change.after) return std::nullopt;
            change = change_at(start, prefixes + kJumpSize, false);
            std::fill_n(change.after, prefixes, kIgnoredPrefix);
            std::copy_n(transfer(start + prefixes, false, kCallOpcode, stub).after, kJumpSize,
                        change.after + prefixes);
            change.after_field = prefixes + 1;
        }
        return in_one_line(start, change.size) ? std::optional(change) : std::nullopt;
    }

    // Whether the site may get its original bytes back. It may not if they would lead into the middle of
    // another site, whose jump may have to stay.
    bool can_run_in_place(const PatchSite& site) const {
        if (planned_.essential || planned_.has_sleds || site.hosted_bytes != 0) return false;
        auto is_sound_target = [&](uint32_t index) {
            const PatchSite* other = index != kNowhere ? request_.placement.site_with(index) : nullptr;
            return other == nullptr || other == &site ||
                   (other->first == index && other->form != Form::kDetached);
        };
        for (uint32_t index = site.first; index < site.end; index++)
            if (!is_sound_target(redirection_of(code_[index]))) return false;
        const Instruction& last = code_[site.end - 1];
        return !last.reached || !last.falls_through() || last.last || is_sound_target(site.end);
    }

    void begin_stub(const PatchSite& site, bool with_room_for_jump) {
        bool called = site.form == Form::kCall;
        assembler_.stand_for(code_[site.first].address, called ? 8 : 0);
        if (with_room_for_jump) assembler_.bytes({0x0f, 0x1f, 0x44, 0x00, 0x00});
        if (called) assembler_.move_stack(-8);
    }

    static CodeChange retarget(uint32_t transfer_address, uint32_t from, uint32_t to) {
        CodeChange change{transfer_address + 1, kJumpSize - 1, false, 0, 0, {}, {}};
        from -= transfer_address + kJumpSize;
        to -= transfer_address + kJumpSize;
        std::memcpy(change.before, &from, sizeof from);
        std::memcpy(change.after, &to, sizeof to);
        return change;
    }

    uint32_t write_counting_stub(const PatchSite& site, uint32_t timed_code) {
        uint32_t address = code_[site.first].address;
        CountingCode counting(assembler_, address, find_dead_state(file_, address),
                              function_.certainly_called);
        counting.write_slow_paths(timed_code);
        uint32_t start = assembler_.here();
        begin_stub(site, false);
        counting.write();
        write_counted_copy();
        return start;
    }

    void write_counted_copy() {
        const std::vector<uint32_t> copied = choose_counted_copy(function_, request_.placement);
        auto is_copied = [&](uint32_t index) { return std::ranges::binary_search(copied, index); };
        std::multimap<uint32_t, uint32_t> jumps_ahead;  // an instruction, and the field of a jump to its copy
        for (uint32_t index : copied) {
            const Instruction& instruction = code_[index];
            for (auto [jump, end] = jumps_ahead.equal_range(index); jump != end; ++jump)
                assembler_.link(jump->second, assembler_.here());
            if (!instruction.reached) continue;
            const uint32_t destination = instruction.is_direct_branch() && instruction.exit == Exit::kNone
                                             ? function_.destination_of(instruction)
                                             : kNowhere;
            if (destination > index && is_copied(destination) && !instruction.is_moved_sled) {
                assembler_.begin_copy_of(instruction.address);
                jumps_ahead.emplace(destination,
                                    assembler_.jump_within(assembler_.condition_of(instruction)));
            } else if (instruction.flow != Flow::kNop) {
                write_instruction(instruction);
            }
            if (instruction.falls_through() && !instruction.is_call() && !is_copied(index + 1)) {
                assembler_.stand_for(instruction.end());
                assembler_.jump_to_module(instruction.end());
            }
        }
    }

    void write_run(uint32_t first, uint32_t end) {
        for (uint32_t index = first; index < end; index++) {
            const Instruction& instruction = code_[index];
            if (request_.placement.is_redirected(index)) copies_[index] = assembler_.here();
            if (request_.lists_copies && instruction.reached && index >= first_listed_)
                plan_.copies.push_back({instruction.address, assembler_.here()});
            if (!instruction.reached || instruction.flow == Flow::kNop) continue;
            assembler_.stand_for(instruction.address);
            if (instruction.flow == Flow::kIndirectJump) write_guards(instruction);
            if (instruction.stack_switch != Switch::kNone)
                write_stack_switch(instruction);
            else if (instruction.exit != Exit::kNone)
                write_exit(index);
            else
                write_instruction(instruction);
        }
        const Instruction& last = code_[end - 1];
        if (last.reached && last.falls_through() && !last.is_call()) {
            assembler_.stand_for(last.end());
            if (!last.last && request_.placement.is_redirected(end))
                jumps_to_copies_.emplace_back(assembler_.jump_within(), end);
            else
                assembler_.jump_to_module(last.end());
        }
    }

    void write_guards(const Instruction& jump) {
        for (uint32_t index : request_.placement.guarded)
            jumps_to_copies_.emplace_back(assembler_.jump_if_target_is(jump, code_[index].address), index);
    }

    uint32_t redirection_of(const Instruction& instruction) const {
        if (request_.placement.redirected.empty() || !instruction.is_direct_branch()) return kNowhere;
        uint32_t destination = function_.destination_of(instruction);
        return request_.placement.is_redirected(destination) ? destination : kNowhere;
    }

    void write_jump_to_sled(const Instruction& sled) {
        assembler_.stand_for(sled.address);
        if (const uint32_t next = redirection_of(sled); next != kNowhere)
            sleds_before_copies_.emplace_back(sled_jumps_.size(), next);
        sled_jumps_.push_back({sled.address, assembler_.jump_within(), 0});
    }

    void write_instruction(const Instruction& instruction) {
        if (instruction.is_moved_sled) return write_jump_to_sled(instruction);
        if (std::ranges::binary_search(request_.placement.increments,
                                       static_cast<uint32_t>(&instruction - code_.data())))
            write_increment_hook(file_, assembler_, instruction);
        assembler_.begin_copy_of(instruction.address);
        if (uint32_t destination = redirection_of(instruction); destination != kNowhere)
            jumps_to_copies_.emplace_back(assembler_.jump_within(assembler_.condition_of(instruction)),
                                          destination);
        else if (instruction.is_direct_branch())
            assembler_.jump_to_module(instruction.target, assembler_.condition_of(instruction));
        else if (instruction.is_call())
            assembler_.imitate_call(instruction);
        else
            assembler_.copy(instruction);
    }

    void write_stack_switch(const Instruction& instruction) {
        bool resumes = instruction.stack_switch == Switch::kToResume;
        write_probe(Probe::kLeave, static_cast<uint32_t>(resumes ? channel::Leaving::kToResume
                                                                 : channel::Leaving::kForGood));
        assembler_.copy(instruction);
        assembler_.stand_for(instruction.end());
        write_probe(Probe::kLand, 0);
    }

    static bool is_filtered(const Hook* hook) {
        return channel::HeapHook::is_one(hook->id) && channel::HeapHook::of(hook->id).is_filtered;
    }

    // It lies before the entry's stub, so that the usual call takes no jump for it.
    void write_filtered_hook() {
        const auto hook = std::ranges::find_if(request_.hooks, is_filtered);
        if (hook == request_.hooks.end()) return;
        filtered_hook_ = assembler_.here();
        assembler_.stand_for(function_.address());
        write_probe(Probe::kHook, channel::hook_payload((*hook)->id, false));
        after_filtered_hook_ = assembler_.jump_within();
        assembler_.align(kCacheLine);
    }

    void write_entry_probes() {
        for (const Hook* hook : request_.hooks) {
            if (is_filtered(hook)) {
                write_heap_filter(assembler_, channel::HeapHook::of(hook->id), filtered_hook_);
                assembler_.link(after_filtered_hook_, assembler_.here());
            } else if (hook->at_entry) {
                write_probe(Probe::kHook, channel::hook_payload(hook->id, false));
            }
        }
        if (request_.traced && request_.has_entry_probe)
            write_tracing_probe(Probe::kEnter, [&] { push_id(function_.address()); });
    }

    void write_exit(uint32_t index) {
        const Instruction& instruction = code_[index];
        bool conditional = instruction.flow == Flow::kBranch;
        uint32_t not_taken =
            conditional ? assembler_.jump_within(assembler_.condition_of(instruction) ^ 1) : 0;
        for (const Hook* hook : request_.hooks)
            if (hook->at_exit) write_probe(Probe::kHook, channel::hook_payload(hook->id, true));
        auto leave = [&] {
            if (!conditional) return write_instruction(instruction);
            assembler_.begin_copy_of(instruction.address);
            assembler_.jump_to_module(instruction.target);
        };
        if (demotable_) {
            const ExitState state{instruction.address, find_exit_flags(file_, code_, index)};
            demote_.push_back(write_exit_filter(assembler_, state, leave));
        }
        if (request_.traced) write_exit_probe(instruction);
        leave();
        if (conditional) assembler_.link(not_taken, assembler_.here());
    }

    void write_exit_probe(const Instruction& instruction) {
        switch (instruction.exit) {
            case Exit::kTailCall:
                return write_tracing_probe(Probe::kTailCall, [&] { push_id(instruction.target); });
            case Exit::kImport:
                return write_tracing_probe(Probe::kJump, [&] {
                    assembler_.push_from(binary::slot_of_plt_entry(file_, instruction.target).value_or(0));
                });
            case Exit::kIndirect:
                return write_tracing_probe(Probe::kJump, [&] { push_target_of(instruction); });
            default:
                return write_tracing_probe(Probe::kExit, [&] { push_id(function_.address()); });
        }
    }

    void push_target_of(const Instruction& exit) {
        if (exit.flow == Flow::kIndirectJump) return assembler_.push_target_of(exit);
        const Retpoline thunk = retpoline_at(file_, exit.is_call() ? exit.address : exit.target).value();
        const auto number = static_cast<uint8_t>(ZydisRegisterGetId(thunk.target));
        if (number >= 8) assembler_.bytes({0x41});
        assembler_.bytes({static_cast<uint8_t>(0x50 + number % 8)});
    }

    void push_id(uint32_t function_address) {
        plan_.id_fields.push_back(assembler_.push_value(request_.index_of(function_address)));
    }

    template <typename PushPayload>
    void write_probe_with(Probe probe, PushPayload push_payload) {
        assembler_.move_stack(Assembler::kRedZone);
        push_payload();
        assembler_.call_routine(static_cast<uint8_t>(probe), Assembler::kRedZone + 8);
    }

    void write_probe(Probe probe, uint32_t payload) {
        write_probe_with(probe, [&] { assembler_.push_value(payload); });
    }

    // A probe that a short jump over it can turn off.
    template <typename PushPayload>
    void write_tracing_probe(Probe probe, PushPayload push_payload) {
        if (!in_one_line(assembler_.here(), kShortJumpSize)) assembler_.bytes({0x90});
        uint32_t start = assembler_.here();
        write_probe_with(probe, push_payload);
        silence_.push_back(short_jump(start, true, assembler_.here()));
    }

    const binary::ElfFile& file_;
    const StubRequest& request_;
    const FunctionCode& function_;
    const std::vector<Instruction>& code_;
    PlannedFunction& planned_;
    Plan& plan_;
    std::vector<SledJump>& sled_jumps_;
    Assembler assembler_;
    bool demotable_;
    uint32_t filtered_hook_ = 0;
    uint32_t after_filtered_hook_ = 0;  // the field of the jump back from it

    std::vector<CodeChange> install_;
    std::vector<CodeChange> demote_;
    std::vector<CodeChange> silence_;
    std::vector<CodeChange> remove_;
    // The current site's first instruction to list in Plan::copies. A thread that is stopped at the start of
    // a site needs no copy, since it takes the jump there. Only a detached site has no jump.
    uint32_t first_listed_ = 0;
    std::map<uint32_t, uint32_t> copies_;  // the offset of each redirected instruction
    // Jumps that are linked last: a jump's field, and the instruction to whose copy it leads.
    std::vector<std::pair<uint32_t, uint32_t>> jumps_to_copies_;
    // The index of a SledJump, and the redirected instruction that follows its sled.
    std::vector<std::pair<size_t, uint32_t>> sleds_before_copies_;
};

}  // namespace

void write_stubs(const binary::ElfFile& file, const StubRequest& request, PlannedFunction& planned,
                 PlanPart& part) {
    StubWriter(file, request, planned, part).run();
}

}  // namespace luge::patch
