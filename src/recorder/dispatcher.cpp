#include "recorder/dispatcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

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
    return message.bytes.substr(std::min(sizeof(Head), message.bytes.size()));
}

template <size_t Size>
std::string text_of(const char (&characters)[Size]) {
    return {characters, strnlen(characters, Size)};
}

}  // namespace

void Dispatcher::deliver(ThreadDrain& thread, const Message& message) {
    if (thread.process())
        deliver_from_process(thread, *thread.process(), message);
    else if (message.type == MessageType::kProcessStart)
        processes_.start(head_of<channel::ProcessStart>(message), message.time);
    else if (message.type == MessageType::kThreadStart)
        start_thread(thread, head_of<channel::ThreadStart>(message), message.time);
    else
        thread.report_damage();
    // Even a thread whose start was overwritten waits for its answer.
    if (!thread.process() && message.type == MessageType::kModule && modules_ != nullptr)
        modules_->request(text_after<channel::ModuleLoad>(message), head_of<channel::ModuleLoad>(message),
                          thread.area().header());
}

bool Dispatcher::awaits_child(trace::Nanos since) const {
    return std::ranges::any_of(forks_, [&](const auto& fork) { return fork.second.since >= since; });
}

void Dispatcher::deliver_from_process(ThreadDrain& thread, TracedProcess& process, const Message& message) {
    switch (message.type) {
        case MessageType::kArguments:
            return processes_.add_arguments(process, message.bytes);
        case MessageType::kModule:
            return load_module(thread, head_of<channel::ModuleLoad>(message),
                               text_after<channel::ModuleLoad>(message));
        case MessageType::kPatchFailed:
            return report_failed_patch(process, head_of<channel::PatchFailed>(message), message.time);
        case MessageType::kLoadedMeanwhile:
            return context_.gaps.add(
                {.what = fmt::format("{} was not traced: it was loaded while Luge was attaching",
                                     text_after<uint8_t>(message)),
                 .process = process.description.id,
                 .time = message.time});
        case MessageType::kStubsPlaced: {
            const auto placed = head_of<channel::StubsPlaced>(message);
            std::erase_if(process.stubs, [&](const channel::StubsPlaced& earlier) {
                return earlier.module == placed.module;
            });
            if (context_.functions.module(placed.module) != nullptr) process.stubs.push_back(placed);
            return;
        }
        case MessageType::kThreadName: {
            auto named = head_of<channel::ThreadName>(message);
            // Handles are reused, and the latest thread to start with this one is meant.
            auto latest = std::find_if(threads_.rbegin(), threads_.rend(), [&](const auto& other) {
                return other->handle() == named.handle && other->process().get() == &process;
            });
            if (latest != threads_.rend()) (*latest)->rename(text_of(named.name));
            return;
        }
        case MessageType::kOwnName:
            return thread.rename(message.bytes);
        case MessageType::kLabel:
            if (!context_.labels.define(head_of<channel::LabelDefinition>(message),
                                        text_after<channel::LabelDefinition>(message), process))
                thread.report_damage();
            return;
        case MessageType::kRank:
            process.has_mpi = true;
            process.description.rank = head_of<channel::Rank>(message).rank;
            process.description.ranks = head_of<channel::Rank>(message).ranks;
            return processes_.describe(process);
        case MessageType::kGap:
            return context_.gaps.add({.what = text_after<channel::AdapterGap>(message),
                                      .process = process.description.id,
                                      .time = message.time,
                                      .lost_events = head_of<channel::AdapterGap>(message).lost_events});
        case MessageType::kRange:
            return end_range(thread, head_of<channel::RangeEnd>(message), message.time);
        case MessageType::kLaunch:
            if (!queues_.note_launch(thread, message.bytes, message.time)) thread.report_damage();
            return;
        case MessageType::kOperation:
            if (!queues_.add_operation(thread, message.bytes, message.time)) thread.report_damage();
            return;
        case MessageType::kFiberStack: {
            auto stack = head_of<channel::FiberStack>(message);
            process.fibers.declare(channel::stack_address(stack.low), channel::stack_address(stack.high));
            return thread.close_abandoned_fibers(message.time);
        }
        case MessageType::kFork:
            if (forks_.size() == kUnclaimedForksKept) forks_.erase(forks_.begin());
            forks_[head_of<channel::Fork>(message).token] = thread.builder()->park(message.time);
            return;
        case MessageType::kExit:
            process.note_exit(head_of<channel::Exit>(message), thread.track().tid, message.time);
            return processes_.describe(process);
        case MessageType::kExec: {
            auto exec = head_of<channel::Exec>(message);
            return processes_.note_exec(
                process, exec,
                {text_after<channel::Exec>(message), exec.target, message.time, thread.track().tid});
        }
        case MessageType::kExecFailed:
            return processes_.note_failed_exec(process, thread.track().tid);
        case MessageType::kChildEnded: {
            auto child = head_of<channel::ChildEnded>(message);
            return processes_.note_status(&process, child.pid, child.wait_status, message.time);
        }
        default:
            return thread.report_damage();
    }
}

void Dispatcher::start_thread(ThreadDrain& thread, const channel::ThreadStart& start, trace::Nanos time) {
    ProcessTable::ProcessPtr process = processes_.find(start.process_key);
    if (!process) return thread.report_damage();
    thread.start(process,
                 {.id = context_.next_track++,
                  .process = process->description.id,
                  .tid = start.tid,
                  .name = text_of(start.name)},
                 start);
    if (process->has_status) processes_.save(*process);
    if (auto open = open_at_attachment_.extract(start.tid))
        thread.inherit(std::move(open.mapped()), time);
    else if (auto fork = forks_.extract(start.fork_token))
        thread.inherit(std::move(fork.mapped()), time);
}

void Dispatcher::end_range(ThreadDrain& thread, const channel::RangeEnd& end, trace::Nanos time) {
    if (end.label == 0) return ranges_.stop(thread, end.range, time);
    const std::optional<trace::NameId> name = context_.labels.find(end.label);
    if (!name) return thread.report_damage();
    ranges_.start(thread, end.range, *name, time);
}

void Dispatcher::load_module(ThreadDrain& thread, const channel::ModuleLoad& load, std::string path) {
    if (modules_ == nullptr) return;
    TracedProcess& process = *thread.process();
    // As for a library that exists only as a descriptor.
    constexpr std::string_view kOwnFiles = "/proc/self/";
    if (path.starts_with(kOwnFiles))
        path.replace(0, kOwnFiles.size(), fmt::format("/proc/{}/", process.description.pid));
    if (std::optional<trace::ModuleId> module = modules_->request(path, load, thread.area().header()))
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
