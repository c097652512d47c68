#include "recorder/drain/queues.h"

#include "recorder/base/packing.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/units.h"
#include "trace/arguments.h"
#include "trace/device.h"

namespace luge::recorder {
namespace {

using trace::Nanos;

constexpr size_t kMostAwaited = 1 << 20;
constexpr size_t kMostArrived = 256;
constexpr size_t kMostLanesOfQueue = 1024;
// The trace's clock strays from CLOCK_MONOTONIC by less than one part in this many.
constexpr Nanos kDriftDivisor = 1000;

void append(std::string& note, std::string_view key, trace::Value value) {
    trace::append_argument(note, {std::string(key), std::move(value)});
}

// Flows join across the files of a trace, so the ids of each process start at a base of their own.
std::string flow_point(const trace::Process& process, uint64_t correlation, const char* step) {
    constexpr uint64_t kSpread = 0x9e3779b97f4a7c15;
    constexpr unsigned kUnusedBits = 12;  // so that a double holds it
    const uint64_t first = (process.pid * kSpread + process.start) * kSpread >> kUnusedBits;
    std::string note;
    append(note, trace::kFlowIdKey, first + correlation);
    append(note, trace::kFlowStepKey, step);
    return note;
}

}  // namespace

// A thread may be held up between its two readings of the clocks, which only ever makes the offset too large.
uint64_t Queues::OfProcess::learn_offset(uint64_t sent, Nanos time) {
    uint64_t learned = time - sent;
    if (offset) {
        const uint64_t most = offset->first + (time - offset->second) / kDriftDivisor;
        if (static_cast<int64_t>(learned - most) > 0) learned = most;
    }
    offset = {learned, time};
    return learned;
}

std::pair<std::optional<Queues::Launched>, bool> Queues::OfProcess::take_launch(uint64_t correlation) {
    if (auto first = awaited.extract(correlation)) {
        if (arrived.size() == kMostArrived) arrived.erase(arrived.begin());
        return {arrived.insert(std::move(first)).position->second, true};
    }
    const auto known = arrived.find(correlation);
    return {known != arrived.end() ? std::optional(known->second) : std::nullopt, false};
}

Queues::OfProcess& Queues::to_change(const std::shared_ptr<TracedProcess>& process) {
    OfProcess& own = processes_[process->description.id];
    own.process = process;
    own.has_changed = true;
    return own;
}

trace::NameId Queues::flow_name() {
    if (!flow_name_) {
        flow_name_ = context_.functions.own_name(
            {.kind = trace::Kind::kGpu, .text = std::string(trace::kLaunchName), .role = trace::Role::kFlow});
    }
    return *flow_name_;
}

bool Queues::note_launch(ThreadTrack& thread, std::string_view message, Nanos time) {
    const std::optional<channel::Launch> launch = take_head<channel::Launch>(message);
    if (!launch) return false;
    OfProcess& own = to_change(thread.process());
    switch (launch->step) {
        case channel::LaunchStep::kBegun:
            if (own.awaited.size() == kMostAwaited) {
                own.awaited.erase(own.awaited.begin());
                own.given_up++;
            }
            own.awaited[launch->correlation] = {time, thread.description().tid};
            thread.builder().add_instant(
                flow_name(), flow_point(own.process->description, launch->correlation, "start"), time);
            count_++;
            return true;
        case channel::LaunchStep::kCancelled:
            own.awaited.erase(launch->correlation);
            return true;
        case channel::LaunchStep::kAllSettled:
            own.awaited.clear();
            return true;
    }
    return false;
}

Lane* Queues::lane_for(OfProcess& own, std::string_view queue, uint64_t start) {
    auto known = own.queues.find(queue);
    std::vector<Lane*>& lanes = known != own.queues.end() ? known->second : own.queues[std::string(queue)];
    const auto free =
        std::ranges::find_if(lanes, [&](const Lane* lane) { return lane->busy_until <= start; });
    if (free != lanes.end()) return *free;
    if (lanes.size() == kMostLanesOfQueue) return nullptr;
    return lanes.emplace_back(&lanes_.add(*own.process, std::string(queue)));
}

bool Queues::add_operation(const ThreadTrack& thread, std::string_view message, Nanos time) {
    const std::optional<channel::Operation> operation = take_head<channel::Operation>(message);
    if (!operation || operation->queue_size > message.size()) return false;
    const std::optional<trace::NameId> name = context_.labels.find(operation->label);
    if (!name) return false;
    OfProcess& own = to_change(thread.process());
    std::optional<Launched> launched;
    bool ends_flow = false;
    std::tie(launched, ends_flow) = own.take_launch(operation->correlation);
    Lane* lane = lane_for(own, message.substr(0, operation->queue_size), operation->start);
    if (lane == nullptr) {
        own.given_up++;
        return true;
    }

    // However wrong the device's clock is, the operation ran after its launch and before this message. Its
    // duration is more reliable than its start, so it is shifted before it is shortened.
    const uint64_t offset = own.learn_offset(operation->sent, time);
    const auto duration = static_cast<Nanos>(std::min<uint64_t>(operation->end - operation->start, time));
    auto clamped = [&](Nanos moment, Nanos earliest, Nanos latest) {
        moment = std::min(moment, latest);
        return std::max(moment - moment % context_.clock.step_ns, earliest);
    };
    const Nanos start =
        clamped(static_cast<Nanos>(operation->start + offset),
                std::max(lane->writer.time(), launched ? launched->time : own.process->description.start),
                time - duration);
    const Nanos end = clamped(start + duration, start, time);

    std::string arguments(message.substr(operation->queue_size));
    append(arguments, trace::kCorrelationKey, operation->correlation);
    if (launched) append(arguments, trace::kThreadKey, int64_t{launched->tid});
    lane->busy_until = operation->end;
    lanes_.change(*lane, [&](trace::TrackWriter& writer) {
        writer.enter_with(*name, arguments, start);
        if (ends_flow)
            writer.instant(flow_name(), flow_point(own.process->description, operation->correlation, "end"),
                           start);
        writer.exit(end);
    });
    count_ += ends_flow ? 2 : 1;
    return true;
}

void Queues::retire_ended(Nanos time, bool all) {
    std::erase_if(processes_, [&](const auto& entry) {
        const OfProcess& own = entry.second;
        const std::optional<Nanos> end = end_of_lanes(*own.process, time, all);
        if (!end) return false;
        for (const auto& queue : own.queues)
            for (Lane* lane : queue.second) lanes_.retire(*lane, *end, all);
        if (const uint64_t missing = own.awaited.size() + own.given_up; missing > 0) {
            context_.gaps.add(
                {.what = fmt::format("the driver never gave the times of {} launched on a device",
                                     format_count(missing, "operation")),
                 .process = entry.first,
                 .time = *end,
                 .lost_events = missing,
                 .spares_functions = true});
        }
        retired_.push_back(own.process->key);
        return true;
    });
}

void Queues::save(Journal& journal) {
    lanes_.save(journal);
    for (uint32_t key : std::exchange(retired_, {})) journal.erase(Journal::Topic::kLaunches, key);
    for (auto& [id, own] : processes_) {
        if (!std::exchange(own.has_changed, false)) continue;
        Packer packer;
        packer.add(own.given_up);
        for (const auto& [correlation, launched] : own.awaited)
            packer.add(correlation, launched.time, launched.tid);
        journal.set(Journal::Topic::kLaunches, own.process->key, packer.take());
    }
}

void Queues::restore(const Journal::Entries& journal, const ProcessFinder& find_process) {
    lanes_.restore(journal, find_process, [&](const std::shared_ptr<TracedProcess>& process, Lane& lane) {
        to_change(process).queues[lane.track.name].push_back(&lane);
    });
    for (const auto& [key, entry] : journal) {
        if (key.first != Journal::Topic::kLaunches) continue;
        const std::shared_ptr<TracedProcess> process = find_process(key.second);
        if (!process) continue;
        OfProcess& own = to_change(process);
        Unpacker unpacker(entry);
        unpacker.get(own.given_up);
        while (!unpacker.done()) {
            uint64_t correlation = 0;
            Launched launched{};
            unpacker.get(correlation, launched.time, launched.tid);
            own.awaited[correlation] = launched;
        }
    }
}

}  // namespace luge::recorder
