#include "recorder/kernel/event_rings.h"

#include <linux/capability.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <fstream>

#include "recorder/base/live_process.h"
#include "recorder/base/packing.h"
#include "recorder/base/process_status.h"

namespace luge::recorder {
namespace {

using Basis = trace::EventCount::Basis;

// These take the place of PERF_RECORD_SAMPLE, which stays for the samples of time.
constexpr uint32_t kEventSample = 1 << 16;
constexpr uint32_t kOccurrence = kEventSample + 1;

// Not a round number, so that samples keep in step with no timer of the program's.
constexpr uint64_t kUsualRate = 997;
// That of all events together, since a sample's interrupt takes up to 25 µs. An event that is reported singly
// needs no interrupt, and has this rate by itself.
constexpr uint64_t kMostUsualRate = 3989;
constexpr uint32_t kStackBytes = 8 << 10;
constexpr uint64_t kAddressRegister = 1 << 8;

// A core's ring has room for 170,000 occurrences, which is what the busiest thread causes in a tenth of a
// second. On many cores, the rings are smaller.
constexpr size_t kLargestRingBytes = 8 << 20;
constexpr size_t kBytesForAllCores = 128 << 20;
constexpr size_t kLockedBytesForACore = 512 << 10;

// Leaves half of the memory that a user may lock to the other rings.
size_t ring_bytes() {
    const auto cores = static_cast<size_t>(sysconf(_SC_NPROCESSORS_CONF));
    size_t bytes = std::clamp(kBytesForAllCores / cores, kLockedBytesForACore, kLargestRingBytes);
    const uint64_t capabilities = std::strtoull(status_field(getpid(), "CapEff").c_str(), nullptr, 16);
    if (rlimit limit{}; (capabilities >> CAP_IPC_LOCK & 1) == 0 && getrlimit(RLIMIT_MEMLOCK, &limit) == 0)
        bytes = std::min(bytes, kLockedBytesForACore / 4 + limit.rlim_cur / 4 / cores);
    return std::bit_floor(bytes);
}

uint64_t rate_for(const PerfEvent& event, size_t events, int64_t period_ns) {
    // The kernel lowers its limit when interrupts take long.
    uint64_t limit = kUsualRate;
    std::ifstream("/proc/sys/kernel/perf_event_max_sample_rate") >> limit;
    return std::min(limit, period_ns > 0                ? static_cast<uint64_t>(1'000'000'000 / period_ns)
                           : event.is_reported_singly() ? kMostUsualRate
                                                        : std::min(kUsualRate, kMostUsualRate / events));
}

EventRings::Reading read_counter(int descriptor) {
    EventRings::Reading reading;
    return ::read(descriptor, &reading, sizeof reading) == sizeof reading ? reading : EventRings::Reading{};
}

void take_samples(PerfRings::Rings& rings, uint32_t type, std::vector<PerfRecord>& records) {
    const auto first = static_cast<ptrdiff_t>(records.size());
    rings.read(records);
    // What was lost shows at the end, against the kernel's count.
    records.erase(std::remove_if(records.begin() + first, records.end(),
                                 [](const PerfRecord& record) { return record.type != PERF_RECORD_SAMPLE; }),
                  records.end());
    for (PerfRecord& record : std::span(records).subspan(first)) record.type = type;
}

}  // namespace

EventRings::EventRings(int pid, std::vector<PerfEvent> events, PerfOptions options, int64_t period_ns)
    : events_(std::move(events)), threads_(threads_to_observe(pid, options)) {
    options.starts_at_exec = !options.is_running;
    options.stack_bytes = kStackBytes;
    perf_event_attr common = sample_attributes(options, 1, false);
    common.sample_type |= PERF_SAMPLE_ID;
    common.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    const size_t bytes = ring_bytes();
    for (size_t event = 0; event < events_.size(); event++) {
        perf_event_attr sample = common;
        events_[event].apply_to(sample);
        perf_event_attr single = sample;
        sample.sample_type |= PERF_SAMPLE_PERIOD;
        sample.freq = 1;
        sample.sample_freq = rate_for(events_[event], events_.size(), period_ns);
        counters_.push_back(add(samples_, bytes, sample, event));
        if (!events_[event].is_reported_singly()) continue;
        single.sample_type &= ~uint64_t{PERF_SAMPLE_STACK_USER};
        single.sample_stack_user = 0;
        single.sample_regs_user = kAddressRegister;
        counters_.back() = add(occurrences_, bytes, single, event);
    }
    if (std::ranges::none_of(events_, &PerfEvent::needs_counter)) return;
    // An event of one core counts as enabled while its thread runs on another, so its own figure will not do.
    perf_event_attr clock = common;
    clock.sample_period = 0;
    for (int tid : threads_)
        if (File opened = open_event(clock, tid, -1)) clocks_.push_back(std::move(opened));
}

std::vector<int> EventRings::add(PerfRings::Rings& rings, size_t bytes, const perf_event_attr& attributes,
                                 size_t event) try {
    const size_t first = rings.events.size();
    if (first == 0)
        rings.open(attributes, threads_, bytes);
    else
        rings.add_events(attributes, threads_, rings.events);
    std::vector<int> descriptors;
    for (const File& opened : std::span(rings.events).subspan(first)) {
        if (uint64_t id = 0; ioctl(opened.descriptor(), PERF_EVENT_IOC_ID, &id) == 0) by_id_[id] = event;
        descriptors.push_back(opened.descriptor());
    }
    return descriptors;
} catch (const Error& error) {
    throw Error("the event '{}' cannot be recorded: {}", events_[event].name, error.what());
}

void EventRings::read(std::vector<PerfRecord>& records) {
    take_samples(samples_, kEventSample, records);
    take_samples(occurrences_, kOccurrence, records);
}

bool EventRings::is_event(const PerfRecord& record) {
    return record.type == kEventSample || record.type == kOccurrence;
}

// A record starts with the event's id. That of a sample goes on with its period.
trace::EventCount EventRings::count_of(const PerfRecord& record) const {
    std::string_view body = record.body;
    const auto known = by_id_.find(take_head<uint64_t>(body).value_or(0));
    if (known == by_id_.end()) return {};
    const auto event = static_cast<trace::NameId>(known->second);
    if (record.type == kOccurrence) return {event, Basis::kExact, 1};
    return {event, events_[event].is_reported_singly() ? Basis::kCallers : Basis::kEstimate,
            take_head<uint64_t>(body).value_or(0)};
}

// A thread that is ending may have no registers left, and its events still count.
StackSample EventRings::decode(const PerfRecord& record) const {
    StackSample sample{.pid = record.pid, .tid = record.tid, .monotonic_ns = record.monotonic_ns};
    std::string_view body = record.body;
    take_head<uint64_t>(body);
    const uint64_t abi_or_period = take_head<uint64_t>(body).value_or(0);
    if (record.type == kEventSample)
        sample =
            read_sample({.pid = record.pid, .tid = record.tid, .body = std::string(body)}).value_or(sample);
    else if (abi_or_period == PERF_SAMPLE_REGS_ABI_64)
        sample.registers.values[binary::FrameRegisters::kAddress] = take_head<uint64_t>(body).value_or(0);
    sample.events = count_of(record);
    sample.is_precise = sample.events.basis != Basis::kEstimate;
    return sample;
}

EventRings::Reading EventRings::reading_of(size_t event) const {
    Reading sum;
    for (int descriptor : counters_[event]) {
        const Reading reading = read_counter(descriptor);
        sum = {sum.count + reading.count, sum.running_ns + reading.running_ns};
    }
    return sum;
}

uint64_t EventRings::enabled_ns() const {
    uint64_t sum = 0;
    for (const File& clock : clocks_) sum += read_counter(clock.descriptor()).running_ns;
    return sum;
}

void EventRings::unmap_after_fork() { unmapped_bytes_ = {samples_.unmap_all(), occurrences_.unmap_all()}; }

bool EventRings::map_again() {
    return samples_.map_all(unmapped_bytes_.first) && occurrences_.map_all(unmapped_bytes_.second);
}

}  // namespace luge::recorder
