#include "recorder/attach/attached_processes.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

namespace luge::recorder {
namespace {

// Identifies the program that a process runs, by an address on its initial stack, which an exec changes.
uint64_t program_of(int pid) { return auxiliary_value(live_folder(pid), AT_RANDOM); }

// /proc answers for a thread's id as for its process.
std::vector<int> children_of_process(int id) {
    return status_field(id, "Tgid") == std::to_string(id) ? children_of(id) : std::vector<int>();
}

}  // namespace

AttachedProcesses::AttachedProcesses(std::span<const int> pids, bool ignores_seccomp)
    : ignores_seccomp_(ignores_seccomp) {
    for (int pid : pids) {
        if (!known_.insert(pid).second) continue;
        Member& member = members_.emplace_back();
        member.pid = pid;
        member.is_named = member.is_topmost = true;
    }
    // The loop adds descendants to the list, and so visits them too.
    for (Member& member : members_) {
        enter(member, {}, [](Attachment&) {});
        if (first_ == nullptr && member.state == State::kFound) first_ = &member;
        add_children(member, children_of_process(member.pid));
    }
    if (first_ == nullptr) give_up();
}

void AttachedProcesses::add_children(const Member& parent, std::span<const int> children) {
    for (int pid : children) {
        if (!known_.insert(pid).second) continue;
        Member& child = members_.emplace_back();
        child.pid = pid;
        child.is_topmost = parent.is_topmost && parent.state == State::kRefused;
    }
}

void AttachedProcesses::enter(Member& member, const std::function<void()>& meanwhile,
                              const std::function<void(Attachment&)>& step) {
    constexpr int kMostPrograms = 3;
    for (int programs = 1; member.state == State::kFound; programs++) {
        try {
            if (const uint64_t program = program_of(member.pid);
                !member.attachment || program != member.program) {
                member.program = program;
                member.attachment.emplace(member.pid, ignores_seccomp_, meanwhile);
                member.monitor = ProgramMonitor(member.pid);
            }
            return step(member.attachment.value());
        } catch (const Error& error) {
            const bool lives = !live_threads(member.pid).empty();
            // A young child is likely to exec at any moment.
            if (lives && program_of(member.pid) != member.program && programs < kMostPrograms) continue;
            member.state = lives ? State::kRefused : State::kGone;
            if (lives || member.is_named)
                refusals_.push_back(fmt::format("cannot attach to process {}: {}", member.pid, error.what()));
        }
    }
}

void AttachedProcesses::give_up() const {
    throw Error("{}", refusals_.empty() ? "the processes have ended"
                                        : fmt::format("{}", fmt::join(refusals_, ". Also, ")));
}

// A descendant that refuses is still sampled, as it would be under `luge record`.
std::vector<int> AttachedProcesses::other_pids() const {
    std::vector<int> pids;
    for (const Member& member : members_) {
        if (&member != first_ &&
            (member.state == State::kFound || (member.state == State::kRefused && !member.is_topmost)))
            pids.push_back(member.pid);
    }
    return pids;
}

void AttachedProcesses::introduce(Member& member, Recorder& recorder) const try {
    if (!member.monitor) member.monitor.emplace(member.pid);
    recorder.add_running(member.pid, member.monitor->parent_pid(), member.monitor->command());
} catch (const Error&) {  // it has ended
}

void AttachedProcesses::start(Recorder& recorder) {
    channel_ = recorder.channel().path();
    channel_reference_ = File(open(channel_.c_str(), O_PATH | O_CLOEXEC));
    const auto keep_up = [&] { recorder.keep_up(); };
    recorder.begin(first_pid(), first().command());
    // All plans come first, so that the processes start at nearly the same time.
    for (Member& member : members_) {
        enter(member, {}, [&](Attachment& attachment) {
            introduce(member, recorder);
            attachment.plan(recorder);
        });
    }
    for (Member& member : members_) {
        enter(member, keep_up, [&](Attachment& attachment) {
            introduce(member, recorder);
            const std::vector<int> earlier_children = attachment.start(recorder);
            member.state = State::kStarted;
            add_children(member, earlier_children);
        });
        if (member.state == State::kRefused) {
            if (!member.is_topmost) introduce(member, recorder);
            recorder.add_gap(fmt::format("{} (process {}) was not traced, since Luge could not attach to it",
                                         status_field(member.pid, "Name"), member.pid));
            add_children(member, children_of_process(member.pid));
        }
        if (&member != &members_.back()) keep_up();
    }
    if (started_pids().empty()) give_up();
    // Other users needed the buffers only for a moment.
    share_channel(recorder, started_pids().front());
}

std::vector<int> AttachedProcesses::started_pids() const {
    std::vector<int> pids;
    for (const Member& member : members_)
        if (member.state == State::kStarted) pids.push_back(member.pid);
    return pids;
}

// The status may be there only until the parent has waited for it.
std::optional<ProgramEnd> AttachedProcesses::end_of_first() {
    if (!end_of_first_) end_of_first_ = first().end();
    return end_of_first_;
}

bool AttachedProcesses::have_ended() {
    end_of_first();
    auto is_traced = [](const Member& member) { return member.state == State::kStarted; };
    auto is_awaited = [&](const Member& member) { return member.is_topmost && is_traced(member); };
    const bool awaits_all = std::ranges::none_of(members_, is_awaited);
    return std::ranges::none_of(members_, [&](const Member& member) {
        return (awaits_all ? is_traced(member) : is_awaited(member)) && !member.monitor.value().end();
    });
}

void AttachedProcesses::stop(Recorder& recorder) {
    for (Member& member : members_) {
        if (member.state != State::kStarted) continue;
        member.attachment.value().stop(recorder);
        if (&member != &members_.back()) recorder.keep_up();
    }
}

std::vector<std::string> AttachedProcesses::clean_up(const Summary& summary) const {
    std::vector<int> pids;
    std::set<int> listed, restored, hiding;
    auto add = [&](int pid) {
        if (listed.insert(pid).second) pids.push_back(pid);
    };
    for (const Member& member : members_) {
        if (member.state == State::kStarted || has_channel(member.pid, channel_)) add(member.pid);
        if (member.attachment && member.attachment->is_restored()) restored.insert(member.pid);
        if (member.attachment && member.attachment->hides_contexts()) hiding.insert(member.pid);
    }
    std::ranges::for_each(summary.running_pids, add);
    std::vector<std::string> failures;
    for (size_t next = 0; next < pids.size();) {
        const int pid = pids[next++];
        try {
            detach(pid, {channel_, ignores_seccomp_, restored.contains(pid), summary.has_fibers,
                         hiding.contains(pid)});
        } catch (const Error& error) {
            failures.push_back(
                fmt::format("process {} keeps Luge's idle probes or buffers until the next attachment: {}",
                            pid, error.what()));
        }
        // The latest children may not have announced themselves to the recorder.
        for (int child : children_of(pid))
            if (has_channel(child, channel_)) add(child);
    }
    return failures;
}

}  // namespace luge::recorder
