#include "recorder/attach/attachment.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "recorder/attach/attach_check.h"
#include "recorder/attach/meeting.h"
#include "recorder/attach/runtime_loading.h"
#include "recorder/attach/stopped_threads.h"
#include "recorder/launch/launch.h"
#include "trace/block.h"

namespace luge::recorder {
namespace {

using namespace std::chrono_literals;
using channel::Errand;
using channel::Outcome;

constexpr auto kTimeLimit = 5s;
constexpr std::array kBothSteps = {Errand::kRestore, Errand::kRelease};

void expect_done(Outcome outcome) {
    if (outcome == Outcome::kAlreadyTraced)
        throw Error("it is already traced by another Luge; end that first");
    if (outcome == Outcome::kHasOwnTracer)
        throw Error(
            "it is already traced, since it has opened a tracer through luge.h; start it with `luge record`");
    if (outcome != Outcome::kDone)
        throw Error("it cannot map the recorder's buffers; see that it has memory and a descriptor to spare");
}

// The kernel adds " (deleted)" to the path of a file that an upgrade has replaced.
bool is_deleted_runtime(const Region& region) {
    return region.path.find("/libluge.so") != std::string::npos && region.path.ends_with(')');
}

// The two agree on no more than being built together.
void check_version(const LiveProcess& process, const LiveModules& modules,
                   const std::filesystem::path& runtime) {
    const LiveModule* loaded = modules.find(kRuntime);
    const bool has_other_version = loaded != nullptr
                                       ? loaded->file->build_id() != binary::ElfFile(runtime).build_id()
                                       : std::ranges::any_of(process.regions(), is_deleted_runtime);
    if (has_other_version)
        throw Error("it has loaded the runtime of another version of Luge; use that version, or restart it");
}

// A timer's handler that switches stacks leaves a context where no thread's stack shows it.
bool may_preempt_fibers(int pid) {
    const uint64_t handled = status_bits(pid, "SigCgt");
    auto is_handled = [&](int signal) { return (handled >> (signal - 1) & 1) != 0; };
    return std::ranges::any_of(std::array{SIGALRM, SIGVTALRM, SIGPROF, SIGURG}, is_handled) ||
           handled >> (SIGRTMIN - 1) != 0;
}

template <typename Action>
void while_attaching(int pid, Action action) try {
    action();
} catch (const Error& error) {
    throw Error("cannot attach to process {}: {}", pid, error.what());
}

}  // namespace

Attachment::Attachment(int pid, bool ignores_seccomp)
    : pid_(pid), ignores_seccomp_(ignores_seccomp), runtime_(find_runtime()) {
    while_attaching(pid, [&] {
        const LiveProcess& process = process_.emplace(pid);
        check_attachable(process, ignores_seccomp);
        check_version(process, LiveModules(process), runtime_);
        check_visible(process, runtime_);
        if (std::filesystem::exists("/dev/shm")) check_visible(process, "/dev/shm");
        load_runtime(process, runtime_, kTimeLimit);
    });
}

channel::Meeting Attachment::agenda(Errand errand) const {
    channel::Meeting meeting{.errand = errand};
    channel_.native().copy(meeting.channel, sizeof meeting.channel - 1);
    runtime_.native().copy(meeting.runtime, sizeof meeting.runtime - 1);
    return meeting;
}

void Attachment::start(Recorder& recorder) {
    while_attaching(pid_, [&] {
        const LiveProcess& process = process_.value();
        check_visible(process, channel_ = recorder.channel().path());
        // The last of the four is the one that counts for files.
        const std::string users = status_field(pid_, "Uid");
        recorder.channel().share_with(std::strtoul(&users[users.find_last_of('\t') + 1], nullptr, 10));
        std::optional<LiveModules> modules;
        keep_trying(kTimeLimit, [&] {
            if (!modules.emplace(process).are_whole())
                throw Obstacle("it is busy loading libraries; try again");
        });
        prepare(*modules, recorder);
        const MeetingResult result = hold_meeting(process, *modules, agenda(Errand::kAttach), kTimeLimit);
        expect_done(result.outcome);
        for (const ThreadState& thread : result.threads) report_open_calls(*modules, thread, recorder);
    });
}

void Attachment::prepare(const LiveModules& modules, Recorder& recorder) {
    const LiveProcess& process = process_.value();
    const LiveModule* runtime = modules.find(kRuntime);
    for (const LiveModule& module : modules.all()) {
        if (&module != runtime && !module.path.empty())
            planned_[&module] =
                recorder.add_module(module.name, module.path,
                                    {.bias = module.bias, .dynamic_address = module.dynamic - module.bias});
    }
    recorder.get_ready(live_threads(pid_).size());
    std::vector<channel::PreparedModule> list;
    for (const LiveModule& module : modules.all()) {
        channel::PreparedModule& prepared =
            list.emplace_back(channel::PreparedModule{module.dynamic, module.bias});
        if (const LoadedModule* planned = planned_[&module]) {
            prepared.module = planned->description.id;
            prepared.page = planned->image_page;
            prepared.pages = planned->image_pages;
        }
    }
    channel::Meeting meeting = agenda(Errand::kPrepare);
    const std::optional<uint32_t> page =
        recorder.channel().add_image(trace::bytes_of(list.data(), list.size()));
    if (!page) throw Error("there is no room in {}", channel_.parent_path().string());
    meeting.modules_page = *page;
    meeting.module_count = list.size();
    Outcome outcome = hold_meeting(process, modules, meeting, kTimeLimit).outcome;
    if (outcome == Outcome::kHasLeftovers) {
        for (Errand errand : kBothSteps)
            expect_done(hold_meeting(process, modules, agenda(errand), kTimeLimit).outcome);
        outcome = hold_meeting(process, modules, meeting, kTimeLimit).outcome;
    }
    expect_done(outcome);
}

void Attachment::report_open_calls(const LiveModules& modules, const ThreadState& thread,
                                   Recorder& recorder) const {
    std::vector<OpenCall> calls;
    for (const LiveFrame& frame : modules.unwind(thread.frame(), thread.stack_copy())) {
        const auto planned = planned_.find(frame.module);
        if (planned == planned_.end() || planned->second == nullptr || frame.stack_at_entry == 0) continue;
        if (const std::optional<uint32_t> function = planned->second->open_function_at(frame.address))
            calls.push_back({channel::stack_address(frame.stack_at_entry), *function});
    }
    std::ranges::reverse(calls);
    recorder.add_open_calls(thread.tid, calls);
}

void Attachment::leave(int pid, std::span<const Errand> errands, std::chrono::nanoseconds limit,
                       bool has_fibers) const try {
    const LiveProcess process(pid);
    // It may run a program without the runtime by now, or its id may be another's.
    if (channel_.empty() || std::ranges::none_of(process.regions(), [&](const Region& region) {
            return std::filesystem::path(region.path)
                .filename()
                .string()
                .starts_with(channel_.filename().string());
        }))
        return;
    if (!ignores_seccomp_) check_unfiltered(pid);
    const LiveModules modules(process);
    for (Errand errand : errands) {
        channel::Meeting meeting = agenda(errand);
        meeting.keeps_memory = has_fibers && may_preempt_fibers(pid);
        const Outcome outcome = hold_meeting(process, modules, meeting, limit).outcome;
        // An exec has brought in a new runtime since the code was restored.
        if (outcome == Outcome::kHasLeftovers && errands.size() == 1)
            return leave(pid, kBothSteps, limit, has_fibers);
        expect_done(outcome);
    }
} catch (const Error&) {
    if (!live_threads(pid).empty()) throw;
}

void Attachment::stop() try {
    // Nothing is recorded meanwhile, so a thread that waits for the recorder could be in the way for good.
    leave(pid_, std::span(kBothSteps).first(1), 200ms);
    is_restored_ = true;
} catch (const Error&) {  // clean_up() tries again, and reports it
}

std::vector<std::string> Attachment::clean_up(const Summary& summary) const {
    std::vector<int> descendants = summary.running_pids;
    std::erase(descendants, pid_);
    descendants.insert(descendants.begin(), pid_);
    std::vector<std::string> failures;
    for (int pid : descendants) {
        try {
            leave(pid, std::span(kBothSteps).subspan(pid == pid_ && is_restored_ ? 1 : 0), kTimeLimit,
                  summary.has_fibers);
        } catch (const Error& error) {
            failures.push_back(
                fmt::format("process {} keeps Luge's idle probes or buffers until the next attachment: {}",
                            pid, error.what()));
        }
    }
    return failures;
}

}  // namespace luge::recorder
