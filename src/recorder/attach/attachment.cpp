#include "recorder/attach/attachment.h"

#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "recorder/attach/attach_check.h"
#include "recorder/attach/rendezvous.h"
#include "recorder/attach/runtime_loading.h"
#include "recorder/attach/stopped_threads.h"
#include "recorder/attach/x86_64/open_wait.h"
#include "recorder/base/process_status.h"
#include "recorder/launch/launch.h"
#include "trace/block.h"

namespace luge::recorder {
namespace {

using namespace std::chrono_literals;
using channel::Command;
using channel::Outcome;

constexpr auto kTimeLimit = 5s;
constexpr std::array kBothSteps = {Command::kRestore, Command::kRelease};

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

// The recorder and the runtime have no stable interface, so they must come from one build.
void check_version(const LiveProcess& process, const LiveModules& modules,
                   const std::filesystem::path& runtime) {
    const LiveModule* loaded = modules.find(kRuntime);
    const bool has_other_version = loaded != nullptr
                                       ? loaded->file->build_id() != binary::ElfFile(runtime).build_id()
                                       : std::ranges::any_of(process.regions(), is_deleted_runtime);
    if (has_other_version)
        throw Error("it has loaded the runtime of another version of Luge; use that version, or restart it");
}

const std::filesystem::path& runtime_path() {
    static const std::filesystem::path path = find_runtime();
    return path;
}

channel::Rendezvous rendezvous_for(Command command, const std::filesystem::path& channel) {
    channel::Rendezvous rendezvous{.command = command};
    channel.native().copy(rendezvous.channel, sizeof rendezvous.channel - 1);
    runtime_path().native().copy(rendezvous.runtime, sizeof rendezvous.runtime - 1);
    return rendezvous;
}

// Until its exec, the child of a vfork has its parent's memory.
int with_own_memory(int pid, const RetryPolicy& retry) {
    keep_trying(retry, [&] {
        if (syscall(SYS_kcmp, pid, parent_of(pid), KCMP_VM, 0, 0) == 0)
            throw Obstacle("it shares its parent's memory; try again when it has called exec");
    });
    return pid;
}

void leave(int pid, std::span<const Command> commands, std::chrono::nanoseconds limit, const Detaching& how,
           const std::function<void()>& meanwhile = {}) try {
    const LiveProcess process(pid);
    // The process may run a program without the runtime by now, or its id may be another's.
    if (!has_channel(pid, how.channel)) return;
    if (!how.ignores_seccomp) check_unfiltered(pid);
    const HiddenContexts hidden = how.has_fibers || how.hides_contexts
                                      ? HiddenContexts(process, how.has_fibers, meanwhile)
                                      : HiddenContexts();
    const LiveModules modules(process);
    for (Command command : commands) {
        channel::Rendezvous rendezvous = rendezvous_for(command, how.channel);
        // A handler may keep a context in a form that no search finds.
        rendezvous.keeps_memory = how.has_fibers && handles_timer_signal(pid);
        const Outcome outcome = hold_rendezvous(process, modules, rendezvous, {limit}, hidden).outcome;
        // An exec has brought in a new runtime since the code was restored.
        if (outcome == Outcome::kHasLeftovers && commands.size() == 1)
            return leave(pid, kBothSteps, limit, how, meanwhile);
        expect_done(outcome);
    }
} catch (const Error&) {
    if (!live_threads(pid).empty()) throw;
}

RetryPolicy while_recording(Recorder& recorder) {
    return {kTimeLimit, [&recorder] { recorder.keep_up(); }};
}

}  // namespace

Attachment::Attachment(int pid, bool ignores_seccomp, const std::function<void()>& meanwhile)
    : pid_(pid), ignores_seccomp_(ignores_seccomp), process_(with_own_memory(pid, {kTimeLimit, meanwhile})) {
    const std::filesystem::path& runtime = runtime_path();
    check_attachable(process_, ignores_seccomp);
    check_version(process_, LiveModules(process_), runtime);
    check_visible(process_, runtime);
    if (std::filesystem::exists("/dev/shm")) check_visible(process_, "/dev/shm");
    load_runtime(process_, runtime, {kTimeLimit, meanwhile});
}

void Attachment::plan(Recorder& recorder) const {
    if (const LiveModules modules(process_); modules.are_whole()) plan(modules, recorder);
}

Attachment::Plans Attachment::plan(const LiveModules& modules, Recorder& recorder) const {
    Plans plans;
    const LiveModule* runtime = modules.find(kRuntime);
    for (const LiveModule& module : modules.all()) {
        if (&module == runtime || module.path.empty()) continue;
        if (const LoadedModule* planned =
                recorder.add_module(pid_, module.name, module.path,
                                    {.bias = module.bias, .dynamic_address = module.dynamic - module.bias}))
            plans[&module] = planned;
    }
    return plans;
}

std::vector<int> Attachment::start(Recorder& recorder) {
    check_visible(process_, channel_ = recorder.channel().path());
    hidden_ = HiddenContexts(process_, false, [&] { recorder.keep_up(); });
    const size_t threads = live_threads(pid_).size();
    recorder.get_ready(threads);
    std::optional<LiveModules> modules;
    keep_trying(while_recording(recorder), [&] {
        if (!modules.emplace(process_).are_whole()) throw Obstacle("it is busy loading libraries; try again");
    });
    const Plans plans = plan(*modules, recorder);
    recorder.get_ready(threads);
    // The process may have installed a seccomp filter since the first check.
    if (!ignores_seccomp_) check_unfiltered(pid_);
    share_channel(recorder, pid_);
    prepare(*modules, plans, recorder);
    // The threads of other processes may take all buffers, and the rendezvous needs one.
    const RendezvousResult result = hold_rendezvous(
        process_, *modules, rendezvous_for(Command::kAttach, channel_), while_recording(recorder), hidden_,
        [&] { recorder.channel().refill_free_buffers(); });
    expect_done(result.outcome);
    for (const ThreadState& thread : result.threads) report_open_calls(*modules, plans, thread, recorder);
    return result.children;
}

void Attachment::prepare(const LiveModules& modules, const Plans& plans, Recorder& recorder) const {
    std::vector<channel::PreparedModule> list;
    for (const LiveModule& module : modules.all()) {
        channel::PreparedModule& prepared =
            list.emplace_back(channel::PreparedModule{module.dynamic, module.bias});
        if (const auto planned = plans.find(&module); planned != plans.end()) {
            prepared.module = planned->second->description.id;
            prepared.page = planned->second->image_page;
            prepared.pages = planned->second->image_pages;
        }
    }
    channel::Rendezvous rendezvous = rendezvous_for(Command::kPrepare, channel_);
    const std::optional<uint32_t> page = recorder.channel().add_image(
        list.size() * sizeof list[0],
        [&](const File& file) { return file.write(trace::bytes_of(list.data(), list.size())); });
    if (!page) throw Error("there is no room in {}", channel_.parent_path().string());
    rendezvous.modules_page = *page;
    rendezvous.module_count = list.size();
    const RetryPolicy retry = while_recording(recorder);
    Outcome outcome = hold_rendezvous(process_, modules, rendezvous, retry).outcome;
    if (outcome == Outcome::kHasLeftovers) {
        for (Command command : kBothSteps)
            expect_done(hold_rendezvous(process_, modules, rendezvous_for(command, channel_), retry, hidden_)
                            .outcome);
        outcome = hold_rendezvous(process_, modules, rendezvous, retry).outcome;
    }
    expect_done(outcome);
}

void Attachment::report_open_calls(const LiveModules& modules, const Plans& plans, const ThreadState& thread,
                                   Recorder& recorder) const {
    std::vector<OpenCall> calls;
    const Signature* innermost = nullptr;
    for (const LiveFrame& frame : modules.unwind(thread.frame(), thread.stack_copy())) {
        const auto planned = plans.find(frame.module);
        if (planned == plans.end() || frame.stack_at_entry == 0) continue;
        if (innermost == nullptr && calls.empty())
            innermost = planned->second->library_call_at(frame.address);
        if (const std::optional<uint32_t> function =
                planned->second->open_function_at(frame.address, waits_on_futex(thread, innermost, process_)))
            calls.push_back({channel::stack_address(frame.stack_at_entry), *function});
    }
    std::ranges::reverse(calls);
    recorder.add_open_calls(thread.tid, calls, arguments_of_wait(thread, innermost, process_));
}

void Attachment::stop(Recorder& recorder) try {
    // Nothing is recorded meanwhile, so a thread that waits for the recorder could be in the way for good.
    leave(pid_, std::span(kBothSteps).first(1), 200ms,
          {channel_, ignores_seccomp_, false, recorder.has_seen_fibers(), hides_contexts()},
          [&] { recorder.keep_up(); });
    is_restored_ = true;
} catch (const Error&) {  // detach() tries again, and reports it
}

void share_channel(const Recorder& recorder, int pid) {
    // The last of the four ids is the one for file access.
    if (const std::string users = status_field(pid, "Uid"); !users.empty())
        recorder.channel().share_with(std::strtoul(&users[users.find_last_of('\t') + 1], nullptr, 10));
}

bool has_channel(int pid, const std::filesystem::path& channel) {
    return !channel.empty() && std::ranges::any_of(read_regions(live_folder(pid)), [&](const Region& region) {
        return std::filesystem::path(region.path)
            .filename()
            .string()
            .starts_with(channel.filename().string());
    });
}

void detach(int pid, const Detaching& how) {
    leave(pid, std::span(kBothSteps).subspan(how.is_restored ? 1 : 0), kTimeLimit, how);
}

}  // namespace luge::recorder
