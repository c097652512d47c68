#include "recorder/drain/dispatcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "recorder/base/live_process.h"

namespace luge::recorder {
namespace {

using channel::MessageType;

constexpr size_t kUnclaimedForksKept = 4096;  // a fork that fails has no child to claim its frames

// A message that is too short reads as if zeros followed.
template <typename Head>
Head head_of(const Message& message) {
    Head head{};
    std::memcpy(&head, message.bytes.data(), std::min(sizeof head, message.bytes.size()));
    return head;
}

template <typename Head>
std::string text_after(const Message& message) {
    return std::string(message.bytes.substr(std::min(sizeof(Head), message.bytes.size())));
}

template <size_t Size>
std::string text_of(const char (&characters)[Size]) {
    return {characters, strnlen(characters, Size)};
}

// Where Luge finds the file that a process, with its own root and mounts, is loading.
std::filesystem::path readable_path(int pid, const std::filesystem::path& path) {
    // So the kernel marks a program that has no name any more, or never had one, as in a memfd.
    if (path.native().ends_with(Region::kDeleted)) return live_folder(pid) / "exe";
    const std::filesystem::path own = live_folder(pid) / "root" / path.relative_path();
    std::error_code ignored;
    return std::filesystem::exists(own, ignored) && !std::filesystem::equivalent(own, path, ignored) ? own
                                                                                                     : path;
}

}  // namespace

Reach reach_of(MessageType type) {
    switch (type) {
        case MessageType::kCallStart:
        case MessageType::kCallResult:
        case MessageType::kDescriptor:
        case MessageType::kEvents:
        case MessageType::kValue:
        case MessageType::kSwitched:
        case MessageType::kWaitedForRoom:
        case MessageType::kWaitedForPlans:
            return Reach::kThread;
        case MessageType::kLabel:
            return Reach::kLabels;
        case MessageType::kRange:
        case MessageType::kLaunch:
        case MessageType::kOperation:
            return Reach::kLanes;
        default:
            return Reach::kProcess;
    }
}

bool Dispatcher::deliver(TracedThread& thread, const Message& message) {
    if (!thread.track.has_started())
        deliver_before_start(thread, message);
    else if (message.type == MessageType::kEvents)
        return thread.labels.read_adapter_events(message.bytes, message.time);
    else if (!deliver_after_start(thread, message))
        thread.track.report_damage();
    return true;
}

void Dispatcher::deliver_before_start(TracedThread& thread, const Message& message) {
    if (message.type == MessageType::kProcessStart) {
        processes_.start(head_of<channel::ProcessStart>(message), message.time);
        return;
    }
    if (message.type == MessageType::kThreadStart)
        return start_thread(thread, head_of<channel::ThreadStart>(message), message.time);
    thread.track.report_damage();
    // Even a thread whose start was overwritten waits for its answer.
    if (message.type != MessageType::kModule || modules_ == nullptr) return;
    const std::string path = text_after<channel::ModuleLoad>(message);
    modules_->request(path, path, head_of<channel::ModuleLoad>(message), thread.buffer.header());
}

bool Dispatcher::awaits_child(trace::Nanos since) const {
    return std::ranges::any_of(forks_, [&](const auto& fork) { return fork.second.since >= since; });
}

bool Dispatcher::deliver_after_start(TracedThread& thread, const Message& message) {
    ThreadTrack& track = thread.track;
    TracedProcess& process = *track.process();
    const trace::Nanos time = message.time;
    switch (message.type) {
        case MessageType::kCallStart:
            return thread.library_calls.read_start(message.bytes, time);
        case MessageType::kCallResult:
            return thread.library_calls.read_result(message.bytes, time);
        case MessageType::kDescriptor:
            return thread.library_calls.read_descriptor(message.bytes);
        case MessageType::kValue:
            return thread.labels.read_value(message.bytes);
        case MessageType::kSwitched:
            thread.labels.read_switch(head_of<channel::Switch>(message), time);
            return true;
        case MessageType::kWaitedForRoom:
        case MessageType::kWaitedForPlans:
            if (message.bytes.size() != sizeof(channel::Waited)) return false;
            track.add_wait(message.type == MessageType::kWaitedForRoom,
                           context_.clock(head_of<channel::Waited>(message).since_ticks), time);
            return true;

        case MessageType::kLabel:
            return context_.labels.define(head_of<channel::LabelDefinition>(message),
                                          text_after<channel::LabelDefinition>(message), process);
        case MessageType::kRange:
            return end_range(thread, head_of<channel::RangeEnd>(message), time);
        case MessageType::kLaunch:
            return queues_.note_launch(track, message.bytes, time);
        case MessageType::kOperation:
            return queues_.add_operation(track, message.bytes, time);

        case MessageType::kModule:
            load_module(thread, head_of<channel::ModuleLoad>(message),
                        text_after<channel::ModuleLoad>(message));
            return true;
        case MessageType::kKnownModule: {
            const auto load = head_of<channel::KnownModuleLoad>(message);
            if (context_.functions.module(load.module) != nullptr) process.add_module(load.module, load.bias);
            processes_.save(process);
            return true;
        }
        case MessageType::kPatchFailed:
            report_failed_patch(process, head_of<channel::PatchFailed>(message), time);
            return true;
        case MessageType::kLoadedMeanwhile:
            context_.gaps.add(
                {.what = fmt::format("{} was not traced: it was loaded while Luge was attaching",
                                     text_after<uint8_t>(message)),
                 .process = process.description.id,
                 .time = time});
            return true;
        case MessageType::kStubsPlaced: {
            const auto placed = head_of<channel::StubsPlaced>(message);
            std::erase_if(process.stubs, [&](const channel::StubsPlaced& earlier) {
                return earlier.module == placed.module;
            });
            if (context_.functions.module(placed.module) != nullptr) process.stubs.push_back(placed);
            return true;
        }
        case MessageType::kGap:
            context_.gaps.add({.what = text_after<channel::GapReport>(message),
                               .process = process.description.id,
                               .time = time,
                               .lost_events = head_of<channel::GapReport>(message).lost_events,
                               .spares_functions = true});
            return true;

        case MessageType::kThreadName:
            name_thread(process, head_of<channel::ThreadName>(message));
            return true;
        case MessageType::kOwnName:
            track.rename(std::string(message.bytes));
            return true;
        case MessageType::kFiberStack: {
            const auto stack = head_of<channel::FiberStack>(message);
            process.fibers.declare(channel::stack_address(stack.low), channel::stack_address(stack.high));
            thread.stacks.close_abandoned_fibers(time);
            return true;
        }

        case MessageType::kArguments:
            processes_.add_arguments(process, std::string(message.bytes));
            return true;
        case MessageType::kRank:
            process.has_mpi = true;
            process.description.rank = head_of<channel::Rank>(message).rank;
            process.description.ranks = head_of<channel::Rank>(message).ranks;
            processes_.describe(process);
            return true;
        case MessageType::kFork:
            if (forks_.size() == kUnclaimedForksKept) forks_.erase(forks_.begin());
            forks_[head_of<channel::Fork>(message).token] = track.builder().park(time);
            return true;
        case MessageType::kExit:
            process.note_exit(head_of<channel::Exit>(message), track.description().tid, time);
            processes_.describe(process);
            return true;
        case MessageType::kExec: {
            const auto exec = head_of<channel::Exec>(message);
            processes_.note_exec(
                process, exec,
                {text_after<channel::Exec>(message), exec.target, time, track.description().tid});
            return true;
        }
        case MessageType::kExecFailed:
            processes_.note_failed_exec(process, track.description().tid);
            return true;
        case MessageType::kChildEnded: {
            const auto child = head_of<channel::ChildEnded>(message);
            processes_.note_status(&process, child.pid, child.wait_status, time);
            return true;
        }
        default:
            return false;
    }
}

// Handles are reused, and the latest thread to start with this one is meant.
void Dispatcher::name_thread(const TracedProcess& process, const channel::ThreadName& named) {
    const auto latest = std::find_if(threads_.rbegin(), threads_.rend(), [&](const TracedThread* other) {
        return other->handle == named.handle && other->track.process().get() == &process;
    });
    if (latest != threads_.rend()) (*latest)->track.rename(text_of(named.name));
}

void Dispatcher::start_thread(TracedThread& thread, const channel::ThreadStart& start, trace::Nanos time) {
    ProcessTable::ProcessPtr process = processes_.find(start.process_key);
    if (!process) return thread.track.report_damage();
    thread.start(process,
                 {.id = context_.next_track++,
                  .process = process->description.id,
                  .tid = start.tid,
                  .name = text_of(start.name)},
                 start);
    threads_.push_back(&thread);
    if (process->has_status) processes_.save(*process);
    if (auto open = open_at_attachment_.extract(start.tid)) {
        thread.stacks.inherit(std::move(open.mapped().frames), time);
        add_open_wait(thread.track, open.mapped(), time);
    } else if (auto fork = forks_.extract(start.fork_token)) {
        thread.stacks.inherit(std::move(fork.mapped()), time);
    }
}

// A wait whose end no probe is going to see cannot be an open call, so an instant tells of it.
void Dispatcher::add_open_wait(ThreadTrack& track, const OpenAtAttachment& open, trace::Nanos time) {
    std::string note;
    for (const trace::Argument& argument : open.wait) {
        trace::append_argument(note, argument);
        const auto* object = std::get_if<trace::Address>(&argument.value);
        if (std::string name = object != nullptr ? track.process()->variable_at(object->value) : "";
            !name.empty())
            trace::append_argument(note, {std::string(trace::kObjectNameKey), std::move(name)});
    }
    if (note.empty()) return;
    if (open.is_wait_open) return track.builder().writer().note(trace::kArgumentsNote, note, time);
    track.builder().add_instant(context_.functions.own_name({.kind = trace::Kind::kLuge,
                                                             .text = "luge: found waiting",
                                                             .role = trace::Role::kInstant,
                                                             .meaning = trace::Meaning::kFoundWaiting}),
                                note, time);
}

bool Dispatcher::end_range(TracedThread& thread, const channel::RangeEnd& end, trace::Nanos time) {
    const std::optional<trace::NameId> name = context_.labels.find(end.label);
    if (end.label == 0)
        ranges_.stop(thread.track, end.range, time);
    else if (name)
        ranges_.start(thread.track, end.range, *name, time);
    return end.label == 0 || name;
}

void Dispatcher::load_module(TracedThread& thread, const channel::ModuleLoad& load, std::string path) {
    if (modules_ == nullptr) return;
    TracedProcess& process = *thread.track.process();
    // A library that exists only as a descriptor has a path in /proc/self, which to Luge is another folder.
    constexpr std::string_view kOwnFiles = "/proc/self/";
    if (path.starts_with(kOwnFiles))
        path.replace(0, kOwnFiles.size(), fmt::format("/proc/{}/", process.description.pid));
    const std::filesystem::path readable = processes_.is_here(process)
                                               ? readable_path(process.description.pid, path)
                                               : std::filesystem::path(path);
    if (path.ends_with(Region::kDeleted)) path.resize(path.size() - Region::kDeleted.size());
    if (std::optional<trace::ModuleId> module =
            modules_->request(path, readable, load, thread.buffer.header()))
        process.add_module(*module, load.bias);
    processes_.save(process);
}

void Dispatcher::report_failed_patch(const TracedProcess& process, channel::PatchFailed failed,
                                     trace::Nanos time) {
    if (modules_ == nullptr || failed.module >= modules_->descriptions().size()) return;
    const char* reason = "there is no free address space near it";
    if (failed.reason == channel::PatchFailure::kCodeDiffers)
        reason = "its code in memory differs from the file";
    if (failed.reason == channel::PatchFailure::kCodeNotWritable)
        reason = "the system forbids changing its code";
    context_.gaps.add(
        {.what = fmt::format("{} was not traced: {}", modules_->descriptions()[failed.module].name, reason),
         .process = process.description.id,
         .time = time,
         .cuts_recording = true});
}

}  // namespace luge::recorder
