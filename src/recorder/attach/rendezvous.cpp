#include "recorder/attach/rendezvous.h"

#include <elf.h>
#include <sys/mman.h>
#include <sys/ptrace.h>

#include <algorithm>
#include <set>
#include <thread>

#include "recorder/attach/runtime_loading.h"
#include "recorder/attach/safe_points.h"
#include "recorder/attach/stopped_threads.h"
#include "trace/block.h"

namespace luge::recorder {
namespace {

using namespace std::chrono_literals;
using channel::Command;
using channel::Outcome;
using channel::Rendezvous;
using channel::RendezvousState;
using channel::SavedContext;

constexpr auto kLongestRendezvous = 10s;
constexpr uint64_t kStackForRendezvous = 2048;

class Coordinator {
public:
    Coordinator(const LiveProcess& process, const LiveModules& modules, const LiveModule& runtime,
                const HiddenContexts& hidden)
        : process_(process),
          modules_(modules),
          rendezvous_(runtime.address_of(channel::kRendezvousSymbol)),
          entry_(runtime.address_of(channel::kJoinSymbol)),
          runtime_(runtime),
          hidden_(hidden) {}

    RendezvousResult attempt(Rendezvous request, const std::function<void()>& during) const {
        // To stop a thread in one of a rendezvous's timed waits would make the kernel forget the program's
        // sleep.
        if (const auto last = process_.read<Rendezvous>(rendezvous_);
            last.pid == process_.pid() && last.state.phase == RendezvousState::kFinished)
            await_departures();
        RendezvousResult result = send_threads(request);
        result.outcome = await_outcome(during);
        // The next rendezvous would find threads that have yet to leave this one in its way. Those that join
        // a recording may be waiting for the recorder.
        if (request.command != Command::kAttach || result.outcome != Outcome::kDone) await_departures();
        if (result.outcome == Outcome::kCodeNotWritable) throw Error("the system forbids changing its code");
        if (result.outcome == Outcome::kInLoader) throw Obstacle("a thread was always in the loader");
        if (result.outcome == Outcome::kInLugesCode)
            throw Obstacle("a thread was always in Luge's code, or in a signal handler that interrupted it");
        if (result.outcome == Outcome::kInRobustMutex)
            throw Obstacle("a thread was always taking a robust mutex");
        return result;
    }

private:
    RendezvousResult send_threads(Rendezvous& request) const {
        StoppedThreads stopped(process_.pid());
        if (request.command != Command::kPrepare)
            stopped.stop_all();
        else if (const std::vector<int> all = threads_to_borrow(process_.pid()); !all.empty())
            stopped.stop({&all.front(), 1});
        // After an exec, the addresses would be those of another program.
        process_.expect_same_program();
        const auto before = process_.read<Rendezvous>(rendezvous_);
        // The child of a fork may have a copy of a rendezvous that was at work.
        if (stopped.threads().empty() ||
            (before.state.phase == RendezvousState::kWorking && before.pid == process_.pid()))
            throw Obstacle("it is still busy with an earlier attachment");
        request.state = {RendezvousState::kGathering, 0, static_cast<uint32_t>(before.state.round + 1)};
        request.participants = stopped.threads().size();
        request.pid = process_.pid();
        request.holds_first_thread = stopped.threads().contains(request.pid);

        const std::vector<Region> regions = process_.regions();
        const bool changes_code = request.command == Command::kAttach || request.command == Command::kRestore;
        if (changes_code) list_own_protections(regions, request);
        if (changes_code) list_hidden_contexts(regions, request);
        if (request.command == Command::kRelease) request.keeps_memory |= hides_context_in_luge(regions);
        std::vector<ThreadState> threads;
        std::vector<user_regs_struct> departures;
        std::set<uint64_t> thread_pointers = {0};
        for (int tid : stopped.threads()) {
            const ThreadState& thread = threads.emplace_back(ThreadState::of_stopped(tid, process_, regions));
            std::vector<uint64_t> slots = context_slots_of(thread, regions, request.command);
            auto has_room_for = [&](size_t count) {
                return thread.has_room(process_, regions, kStackForRendezvous + count * sizeof(uint64_t));
            };
            if (!has_room_for(slots.size())) throw Obstacle("thread {} has no room on its stack", tid);
            const bool has_own_variables = thread_pointers.insert(thread.registers.fs_base).second;
            const bool is_entering =
                request.command == Command::kPrepare || request.command == Command::kAttach;
            if (is_entering && !(has_own_variables && has_usual_thread_pointer(thread, process_)))
                throw Obstacle(
                    "thread {} shares its thread pointer, or has a made-up one; start the program with `luge "
                    "record`",
                    tid);
            departures.push_back(
                write_saved_context(thread, has_own_variables, std::move(slots), regions, request));
        }
        if (!process_.write(rendezvous_, trace::bytes_of(&request))) throw Error("it has ended");
        RendezvousResult result;
        if (request.command == Command::kAttach) result.children = children_of(process_.pid());
        const uint64_t all_signals = ~uint64_t{0};
        for (size_t index = 0; index < threads.size(); index++) {
            ptrace(PTRACE_SETREGS, threads[index].tid, 0, &departures[index]);
            ptrace(PTRACE_SETSIGMASK, threads[index].tid, sizeof all_signals, &all_signals);
            stopped.let_go(threads[index].tid);
        }
        result.threads = std::move(threads);
        return result;
    }

    void list_hidden_contexts(const std::vector<Region>& regions, Rendezvous& request) const {
        const std::vector<uint64_t> slots = hidden_.find(process_, regions);
        if (slots.size() > channel::kMaxHiddenPcSlots)
            throw Error("it has over {} preempted fibers; start it with `luge record`",
                        channel::kMaxHiddenPcSlots);
        if (!process_.write(runtime_.address_of(channel::kHiddenPcSlotsSymbol),
                            trace::bytes_of(slots.data(), slots.size())))
            throw Error("it has ended");
        request.hidden_pc_slot_count = slots.size();
    }

    // Nothing tells whether such a context is live, so to wait for it might take for ever. Stubs have no
    // file.
    bool hides_context_in_luge(const std::vector<Region>& regions) const {
        return std::ranges::any_of(hidden_.find(process_, regions), [&](uint64_t slot) {
            if (is_of_rendezvous(process_, slot)) return false;
            const uint64_t address = process_.read<uint64_t>(slot);
            const Region* code = region_at(regions, address);
            return (code != nullptr && code->path.empty()) ||
                   !runtime_.file.value().bytes_at(address - runtime_.bias).empty();
        });
    }

    // Changing the code gives it the protection that its file asks for, so the runtime must put these back.
    void list_own_protections(const std::vector<Region>& regions, Rendezvous& request) const {
        size_t count = 0;
        for (const LiveModule& module : modules_.all()) {
            if (!module.file) continue;
            for (const binary::Segment& segment : module.file->segments()) {
                if ((segment.flags & PF_X) == 0) continue;
                const uint64_t start = module.bias + segment.address, end = start + segment.bytes.size();
                for (const Region* region = region_at(regions, start);
                     region != nullptr && region->start < end; region = region_at(regions, region->end)) {
                    if (region->protection != (PROT_READ | PROT_EXEC) &&
                        count < std::size(request.own_protections))
                        request.own_protections[count++] = {region->start, region->end - region->start,
                                                            region->protection};
                }
            }
        }
    }

    // Moving a context that is left over does no harm, but one must not keep the stubs in memory for good.
    std::vector<uint64_t> context_slots_of(const ThreadState& thread, const std::vector<Region>& regions,
                                           Command command) const {
        std::vector<uint64_t> contexts = saved_contexts(thread, process_, regions);
        if (command != Command::kRelease) {
            for (uint64_t slot : copied_contexts(thread.stack_copy()))
                if (std::ranges::count(contexts, slot) == 0) contexts.push_back(slot);
        } else if (!contexts.empty()) {
            const std::vector<LiveFrame> frames = modules_.unwind(thread.frame(), thread.stack_copy());
            const bool knows_all = modules_.are_complete(frames) &&
                                   std::ranges::count(frames, &runtime_, &LiveFrame::module) == 0;
            if (knows_all) contexts.clear();
        }
        return contexts;
    }

    // Returns the registers with which the thread sets out.
    user_regs_struct write_saved_context(const ThreadState& thread, bool has_own_variables,
                                         std::vector<uint64_t> slots, const std::vector<Region>& regions,
                                         Rendezvous& request) const {
        user_regs_struct registers = thread.resumed();
        const uint64_t address = registers.rsp - channel::kRedZone - sizeof(SavedContext);
        slots.push_back(address + REG_RIP * sizeof(greg_t));
        SavedContext saved{
            .end = address + sizeof(SavedContext),
            .signal_mask = thread.signal_mask,
            .calls_mask = thread.mask_of_call(process_),
            .next = std::exchange(request.first_context, address),
            .thread_pointer = has_own_variables ? registers.fs_base : 0,
            .pc_slots = address - slots.size() * sizeof(uint64_t),
            .pc_slot_count = static_cast<uint32_t>(slots.size()),
            .round = request.state.round,
            .restart = thread.restart(),
            .is_on_own_stack = thread.is_on_own_stack(*region_at(regions, thread.registers.rsp)),
            .tid = thread.tid};
        copy_registers(registers, saved.registers);
        std::string bytes(trace::bytes_of(slots.data(), slots.size()));
        if (!process_.write(saved.pc_slots, bytes.append(trace::bytes_of(&saved))))
            throw Obstacle("thread {} has no room on its stack", thread.tid);
        registers.rip = entry_;
        registers.rbx = address;
        registers.rsp = saved.pc_slots;
        return registers;
    }

    channel::Outcome await_outcome(const std::function<void()>& during) const {
        for (const Deadline deadline = std::chrono::steady_clock::now() + kLongestRendezvous;
             std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(200us)) {
            process_.expect_same_program();
            const RendezvousState::Phase phase = process_.read<RendezvousState>(rendezvous_).phase;
            if (phase == RendezvousState::kFinished) return process_.read<Rendezvous>(rendezvous_).outcome;
            if (phase == RendezvousState::kCancelled) break;
            if (during) during();
        }
        throw Obstacle("some of its threads got no time to run");
    }

    void await_departures() const {
        for (const Deadline deadline = std::chrono::steady_clock::now() + 1s;
             std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(200us)) {
            if (const auto rendezvous = process_.read<Rendezvous>(rendezvous_);
                rendezvous.departed >= rendezvous.participants)
                return;
        }
    }

    const LiveProcess& process_;
    const LiveModules& modules_;
    const uint64_t rendezvous_;
    const uint64_t entry_;
    const LiveModule& runtime_;
    const HiddenContexts& hidden_;
};

}  // namespace

RendezvousResult hold_rendezvous(const LiveProcess& process, const LiveModules& modules, Rendezvous request,
                                 const RetryPolicy& retry, const HiddenContexts& hidden,
                                 const std::function<void()>& during) {
    const LiveModule* runtime = modules.find(kRuntime);
    if (runtime == nullptr) throw Error("it has ended, or runs another program");
    const Coordinator coordinator(process, modules, *runtime, hidden);
    RendezvousResult result;
    keep_trying(retry, [&] { result = coordinator.attempt(request, during); });
    return result;
}

}  // namespace luge::recorder
