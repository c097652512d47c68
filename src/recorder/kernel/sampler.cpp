#include "recorder/kernel/sampler.h"

#include <algorithm>
#include <csignal>

namespace luge::recorder {
namespace {

using binary::FrameRegisters;
using trace::CodeOwner;

constexpr size_t kMostFrames = 512;
constexpr uint32_t kLongestInstruction = 15;

binary::StackCopy stack_of(const StackSample& sample) {
    return {sample.registers.values[FrameRegisters::kStackPointer],
            {reinterpret_cast<const uint8_t*>(sample.stack.data()), sample.stack.size()}};
}

// An interrupt lets the instruction that takes long finish, and so finds the thread at the next one. The time
// is therefore the program's if a copy of one of its instructions has just run.
bool follows_copy(std::span<const channel::UnwindRow> rows, const channel::UnwindRow& row, uint32_t offset) {
    if (row.stub_offset != offset) return row.is_copy != 0;
    if (&row == rows.data()) return false;
    const channel::UnwindRow& before = (&row)[-1];
    return before.is_copy != 0 && row.address - before.address - 1 < kLongestInstruction &&
           row.stack_depth == 0;
}

}  // namespace

Sampler::Unwound Sampler::unwind(const StackSample& sample, const TracedProcess& process) {
    trace::SampleNote note{sample.state, sample.is_luges ? CodeOwner::kStub : CodeOwner::kProgram,
                           sample.weight};
    note.cost = sample.cost;
    note.events = sample.events;
    std::vector<trace::NameId> names;
    if (!sample.is_luges) names = walk_stack(sample, process, note);
    if (note.owner != CodeOwner::kProgram)
        names.push_back(context_.functions.own_name({.kind = trace::Kind::kSample, .text = "(luge)"}));
    if (names.empty()) names = {context_.functions.own_name(trace::unattributed_name())};
    return {note, std::move(names)};
}

void Sampler::write(const StackSample& sample, const Unwound& unwound, trace::Nanos time,
                    trace::ProcessId process, int tid) {
    const Source source = sample.events.count > 0                        ? Source::kEvents
                          : sample.regions != nullptr || sample.is_luges ? Source::kPoller
                                                                         : Source::kPerf;
    const ThreadKey key{sample.tid, process, source};
    auto thread = threads_.find(key);
    if (thread == threads_.end()) {
        const trace::Track track{
            .process = process,
            .type = trace::Track::Type::kSamples,
            .tid = tid,
            .name = std::string(source == Source::kEvents ? trace::kPerfEvents : "samples")};
        thread = threads_.emplace(key, Thread{{context_, track}, sample.pid, true}).first;
    }
    thread->second.is_active = true;
    thread->second.track.add_noted(unwound.names, time - sample.weight, time, trace::kSampleNote,
                                   trace::encode(unwound.note));
}

std::optional<trace::NameId> Sampler::add(const StackSample& sample, trace::Nanos time,
                                          const TracedProcess& process, int tid) {
    const Unwound unwound = unwind(sample, process);
    write(sample, unwound, time, process.description.id, tid);
    const auto& [note, names] = unwound;
    const bool is_luges =
        sample.is_luges || (note.owner != CodeOwner::kProgram && trace::is_on_cpu(note.state));
    luges_ns_ += static_cast<double>(is_luges ? note.weight : note.cost);
    cost_ns_ += static_cast<double>(sample.is_luges ? note.weight : note.cost);
    if (is_luges && note.owner == CodeOwner::kProbe)
        probes_ns_ += static_cast<double>(note.weight - note.cost);
    samples_ += !sample.is_luges && sample.state != trace::ThreadState::kWaiting;
    return note.owner == CodeOwner::kProgram ? std::optional(names.back()) : std::nullopt;
}

// Puts a thread that is in a stub where it would be without Luge.
Sampler::Position Sampler::leave_stub(FrameRegisters& frame, const StackSample& sample,
                                      const TracedProcess& process) const {
    uint64_t& address = frame.values[FrameRegisters::kAddress];
    for (size_t index = process.stubs.size(); index-- > 0;) {
        const channel::StubsPlaced& stubs = process.stubs[index];
        const LoadedModule* module = context_.functions.module(stubs.module);
        if (module == nullptr || module->unwind_rows.empty()) continue;
        const auto island =
            std::ranges::lower_bound(module->islands, address - stubs.bias, {}, &channel::Island::address);
        if (island != module->islands.end() && island->address == address - stubs.bias) {
            address = stubs.bias + island->origin;
            return Position::kStub;
        }
        if (address - stubs.address >= module->stubs_size) continue;
        const auto offset = static_cast<uint32_t>(address - stubs.address);
        const auto after =
            std::ranges::upper_bound(module->unwind_rows, offset, {}, &channel::UnwindRow::stub_offset);
        if (after == module->unwind_rows.begin()) return Position::kStub;
        address = stubs.bias + after[-1].address;
        frame.values[FrameRegisters::kStackPointer] += after[-1].stack_depth;
        // A page fault leaves the thread at the instruction that caused it.
        const bool may_be_at_fault = sample.is_precise || sample.state == trace::ThreadState::kKernel;
        const bool is_programs = (may_be_at_fault && after[-1].is_copy != 0) ||
                                 (!sample.is_precise && follows_copy(module->unwind_rows, after[-1], offset));
        return is_programs ? Position::kDisplaced : Position::kStub;
    }
    return Position::kElsewhere;
}

// A stub calls only the routines that write a record. The rest of the runtime is their slow path.
CodeOwner Sampler::owner_in_runtime(const StackSample& sample, const CodeRegions::Code& code,
                                    const TracedProcess& process) const {
    std::optional<FrameRegisters> caller =
        code.file->rules().caller_of(sample.registers, code.address, stack_of(sample));
    return caller && leave_stub(*caller, sample, process) != Position::kElsewhere ? CodeOwner::kProbe
                                                                                  : CodeOwner::kStub;
}

// The CPU runs the code that counts side by side with the function's own instructions. So a part of the time
// that samples find there would have passed anyway: nearly all if the function waits for its results, and
// nearly none if it keeps the CPU full. No sample tells which, so every second one is the function's.
// Performance events there are all Luge's.
void Sampler::share_stub(trace::SampleNote& note) {
    note.is_beside_stub = !context_.functions.counted_names().empty() && trace::is_on_cpu(note.state) &&
                          note.events.count == 0 && samples_in_stubs_++ % 2 == 0;
    if (!note.is_beside_stub) note.owner = CodeOwner::kStub;
}

std::optional<binary::FrameCode> Sampler::name_without_file(int pid, uint64_t address, bool is_anonymous,
                                                            bool is_innermost,
                                                            std::vector<trace::NameId>& names) {
    const trace::Name unknown{.kind = trace::Kind::kSample, .text = "(unknown code)", .group = "unknown"};
    if (!is_anonymous) {
        // Further out, it is more likely that the unwinding has gone astray.
        if (is_innermost) names.push_back(context_.functions.own_name(unknown));
        return std::nullopt;
    }
    JitCode& code = jit_code_.try_emplace(pid, pid, context_.functions).first->second;
    if (const std::string* dump = regions_.dump_of(pid)) code.add_dump(*dump);
    std::optional<trace::NameId> name = code.name_at(address, context_.now);
    if (!name) name = code.name_for_now(address, unknown);
    names.push_back(name ? *name : context_.functions.own_name(unknown));
    return binary::FrameCode();
}

// Returns the names outermost first. If the time is Luge's, that is at most the function whose stub ran.
std::vector<trace::NameId> Sampler::walk_stack(const StackSample& sample, const TracedProcess& process,
                                               trace::SampleNote& note) {
    std::vector<trace::NameId> names;
    const auto visit = [&](FrameRegisters& frame, size_t depth) -> std::optional<binary::FrameCode> {
        if (frame.values[FrameRegisters::kAddress] == 0) return std::nullopt;
        if (frame.was_interrupted && leave_stub(frame, sample, process) == Position::kStub && depth == 0)
            share_stub(note);
        const CodeRegions::Code code = regions_.find(sample, frame.address_within());
        if (code.file == nullptr || !code.file->is_intact(context_.now)) {
            if (note.owner != CodeOwner::kProgram) return std::nullopt;
            return name_without_file(sample.pid, frame.address_within(), code.is_anonymous, depth == 0,
                                     names);
        }
        if (code.file->is_luges() && depth == 0) {
            note.owner = owner_in_runtime(sample, code, process);
            return std::nullopt;
        }
        if (!code.file->is_luges()) {
            if (names.empty()) note.address = code.address;
            std::ranges::reverse_copy(
                code.file->names_at(code.address, names_inlined_, modules_, context_.functions),
                std::back_inserter(names));
            if (names.size() > 1 && names.back() == code.file->xray_name() && names.back() == names.end()[-2])
                names.pop_back();
        }
        if (note.owner != CodeOwner::kProgram) return std::nullopt;
        return binary::FrameCode{&code.file->rules(), code.address};
    };
    binary::unwind(sample.registers, stack_of(sample), kMostFrames, visit);
    std::ranges::reverse(names);
    return names;
}

void Sampler::flush() {
    for (auto next = jit_code_.begin(); next != jit_code_.end();) {
        const bool has_ended = kill(next->first, 0) != 0 && errno == ESRCH;
        next->second.name_late(context_.writer);
        next = has_ended ? jit_code_.erase(next) : std::next(next);
    }
    for (auto next = threads_.begin(); next != threads_.end();) {
        auto& [key, thread] = *next;
        const int tid = std::get<0>(key);
        if (std::exchange(thread.is_active, false) || kill(tid, 0) == 0 || errno != ESRCH) {
            thread.track.flush();
            ++next;
            continue;
        }
        thread.track.end();
        if (tid == thread.pid) regions_.forget(tid);
        next = threads_.erase(next);
    }
}

}  // namespace luge::recorder
