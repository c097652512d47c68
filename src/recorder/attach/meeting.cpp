#include "recorder/attach/meeting.h"

#include <sys/ptrace.h>

#include <algorithm>
#include <set>
#include <thread>

#include "recorder/attach/runtime_loading.h"
#include "recorder/attach/stopped_threads.h"
#include "trace/block.h"

namespace luge::recorder {
namespace {

using namespace std::chrono_literals;
using channel::Errand;
using channel::Meeting;
using channel::MeetingState;
using channel::Outcome;
using channel::Visit;

constexpr auto kLongestMeeting = 10s;
constexpr uint64_t kStackForVisit = 2048;

class Convener {
public:
    Convener(const LiveProcess& process, const LiveModules& modules, const LiveModule& runtime)
        : process_(process),
          modules_(modules),
          meeting_(runtime.address_of(channel::kMeetingSymbol)),
          entry_(runtime.address_of(channel::kVisitSymbol)),
          runtime_(runtime) {}

    MeetingResult convene(Meeting agenda) const {
        MeetingResult result{.threads = send_threads(agenda)};
        result.outcome = await_outcome();
        // The next meeting would find threads that have yet to leave this one in its way. Those that join a
        // recording may be waiting for the recorder.
        if (agenda.errand != Errand::kAttach || result.outcome != Outcome::kDone) await_departures();
        if (result.outcome == Outcome::kCodeNotWritable) throw Error("the system forbids changing its code");
        if (result.outcome == Outcome::kInLoader) throw Obstacle("a thread was always in the loader");
        if (result.outcome == Outcome::kInLugesCode)
            throw Obstacle("a thread was always in Luge's code, or in a signal handler that interrupted it");
        if (result.outcome == Outcome::kInRobustMutex)
            throw Obstacle("a thread was always taking a robust mutex");
        return result;
    }

private:
    std::vector<ThreadState> send_threads(Meeting& agenda) const {
        StoppedThreads stopped(process_.pid());
        if (agenda.errand != Errand::kPrepare)
            stopped.stop_all();
        else if (const std::vector<int> all = threads_to_borrow(process_.pid()); !all.empty())
            stopped.stop({&all.front(), 1});
        // After an exec, the addresses would be those of another program.
        process_.expect_same_program();
        const auto before = process_.read<Meeting>(meeting_);
        // The child of a fork may have a copy of a meeting that was at work.
        if (stopped.threads().empty() ||
            (before.state.phase == MeetingState::kWorking && before.pid == process_.pid()))
            throw Obstacle("it is still busy with an earlier attachment");
        agenda.state = {MeetingState::kGathering, 0, static_cast<uint32_t>(before.state.round + 1)};
        agenda.visitors = stopped.threads().size();
        agenda.pid = process_.pid();
        agenda.holds_first_thread = stopped.threads().contains(agenda.pid);

        const std::vector<Region> regions = process_.regions();
        std::vector<ThreadState> threads;
        std::vector<user_regs_struct> departures;
        std::set<uint64_t> thread_pointers = {0};
        for (int tid : stopped.threads()) {
            const ThreadState& thread = threads.emplace_back(ThreadState::of_stopped(tid, process_, regions));
            if (!thread.has_room(regions, kStackForVisit))
                throw Obstacle("thread {} has no room on its stack", tid);
            const bool has_own_variables = thread_pointers.insert(thread.registers.fs_base).second;
            departures.push_back(
                write_visit(thread, has_own_variables, places_of(thread, regions, agenda.errand), agenda));
        }
        if (!process_.write(meeting_, trace::bytes_of(&agenda))) throw Error("it has ended");
        const uint64_t all_signals = ~uint64_t{0};
        for (size_t index = 0; index < threads.size(); index++) {
            ptrace(PTRACE_SETREGS, threads[index].tid, 0, &departures[index]);
            ptrace(PTRACE_SETSIGMASK, threads[index].tid, sizeof all_signals, &all_signals);
            stopped.let_go(threads[index].tid);
        }
        return threads;
    }

    // Moving a context that is left over does no harm, but one must not keep the stubs in memory for good.
    std::vector<uint64_t> places_of(const ThreadState& thread, const std::vector<Region>& regions,
                                    Errand errand) const {
        std::vector<uint64_t> contexts = saved_contexts(thread, process_, regions);
        if (errand == Errand::kRelease && !contexts.empty()) {
            const std::vector<LiveFrame> frames = modules_.unwind(thread.frame(), thread.stack_copy());
            const bool knows_all = modules_.are_complete(frames) &&
                                   std::ranges::count(frames, &runtime_, &LiveFrame::module) == 0;
            if (knows_all) contexts.clear();
        }
        return contexts;
    }

    // Returns the registers with which the thread sets out.
    user_regs_struct write_visit(const ThreadState& thread, bool has_own_variables,
                                 std::vector<uint64_t> places, Meeting& agenda) const {
        user_regs_struct registers = thread.resumed();
        const uint64_t address = registers.rsp - channel::kRedZone - sizeof(Visit);
        places.push_back(address + REG_RIP * sizeof(greg_t));
        Visit visit{.end = address + sizeof(Visit),
                    .signal_mask = thread.signal_mask,
                    .calls_mask = thread.mask_of_call(process_),
                    .next = std::exchange(agenda.first_visit, address),
                    .thread_pointer = has_own_variables ? registers.fs_base : 0,
                    .places = address - places.size() * sizeof(uint64_t),
                    .place_count = static_cast<uint32_t>(places.size()),
                    .round = agenda.state.round,
                    .restart = thread.restart(),
                    .tid = thread.tid};
        copy_registers(registers, visit.registers);
        std::string bytes(trace::bytes_of(places.data(), places.size()));
        if (!process_.write(visit.places, bytes.append(trace::bytes_of(&visit))))
            throw Obstacle("thread {} has no room on its stack", thread.tid);
        registers.rip = entry_;
        registers.rbx = address;
        registers.rsp = visit.places;
        return registers;
    }

    channel::Outcome await_outcome() const {
        for (const Deadline deadline = std::chrono::steady_clock::now() + kLongestMeeting;
             std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(200us)) {
            process_.expect_same_program();
            const MeetingState::Phase phase = process_.read<MeetingState>(meeting_).phase;
            if (phase == MeetingState::kFinished) return process_.read<Meeting>(meeting_).outcome;
            if (phase == MeetingState::kCancelled) break;
        }
        throw Obstacle("some of its threads got no time to run");
    }

    void await_departures() const {
        for (const Deadline deadline = std::chrono::steady_clock::now() + 1s;
             std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(200us)) {
            if (const auto meeting = process_.read<Meeting>(meeting_); meeting.departed >= meeting.visitors)
                return;
        }
    }

    const LiveProcess& process_;
    const LiveModules& modules_;
    const uint64_t meeting_;
    const uint64_t entry_;
    const LiveModule& runtime_;
};

}  // namespace

MeetingResult hold_meeting(const LiveProcess& process, const LiveModules& modules, Meeting agenda,
                           std::chrono::nanoseconds limit) {
    const LiveModule* runtime = modules.find(kRuntime);
    if (runtime == nullptr) throw Error("it has ended, or runs another program");
    const Convener convener(process, modules, *runtime);
    MeetingResult result;
    keep_trying(limit, [&] { result = convener.convene(agenda); });
    return result;
}

}  // namespace luge::recorder
