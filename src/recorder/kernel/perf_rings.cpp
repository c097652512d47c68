#include "recorder/kernel/perf_rings.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <fstream>

#include "channel/layout.h"
#include "recorder/base/live_process.h"
#include "recorder/base/packing.h"
#include "recorder/base/process_status.h"
#include "support/error.h"

namespace luge::recorder {
namespace {

using channel::kPageSize;

// The sizes of each core's rings. Rings are locked memory, of which a user has 512 KiB a core and then
// `ulimit -l`.
constexpr size_t kSwitchRingBytes = 256 << 10;
constexpr size_t kSampleRingBytes = 2 << 20;
constexpr size_t kSmallestRingBytes = 32 << 10;
// The general registers and the instruction pointer, without the flags and the segments.
constexpr uint64_t kRegisterMask = 0xff01ff;
// The DWARF number of each register in the mask.
constexpr std::array<size_t, std::popcount(kRegisterMask)> kRegisterNumbers = {
    0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15};

struct SampleHead {
    uint64_t abi;
    std::array<uint64_t, kRegisterNumbers.size()> registers;
    uint64_t stack_size;  // followed by that many bytes, and then by how many of them are real
};

struct Identity {
    int32_t pid;
    int32_t tid;
    int64_t time;
};

perf_event_attr common_attributes(const PerfOptions& options) {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_DUMMY;
    attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attributes.inherit = 1;
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    attributes.sample_id_all = attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    attributes.disabled = attributes.enable_on_exec = options.starts_at_exec;
    return attributes;
}

perf_event_attr report_attributes(const PerfOptions& options) {
    perf_event_attr attributes = common_attributes(options);
    attributes.context_switch = options.switches;
    attributes.mmap = attributes.comm = attributes.comm_exec = attributes.task = options.sample_period_ns > 0;
    return attributes;
}

void set_enabled(std::span<const File> events, bool on) {
    for (const File& event : events)
        ioctl(event.descriptor(), on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void add_record(const perf_event_header& header, std::string_view body, std::vector<PerfRecord>& records) {
    Identity identity{};
    if (body.size() < sizeof identity) return;
    // A sample starts with the identity, and any other record ends with it.
    const bool is_sample = header.type == PERF_RECORD_SAMPLE;
    std::memcpy(&identity, body.data() + (is_sample ? 0 : body.size() - sizeof identity), sizeof identity);
    records.push_back(
        {header.type, header.misc, identity.pid, identity.tid, identity.time,
         std::string(body.substr(is_sample ? sizeof identity : 0, body.size() - sizeof identity))});
}

}  // namespace

perf_event_attr sample_attributes(const PerfOptions& options, int64_t period_ns, bool with_kernel) {
    perf_event_attr attributes = common_attributes(options);
    attributes.config = PERF_COUNT_SW_TASK_CLOCK;
    attributes.exclude_kernel = !with_kernel;
    attributes.sample_period = period_ns;
    attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = kRegisterMask;
    attributes.sample_stack_user = options.stack_bytes;
    return attributes;
}

File open_event(perf_event_attr attributes, int tid, long core) {
    return File(
        static_cast<int>(syscall(SYS_perf_event_open, &attributes, tid, core, -1, PERF_FLAG_FD_CLOEXEC)));
}

Error refusal(int cause) {
    int level = 0;
    std::ifstream("/proc/sys/kernel/perf_event_paranoid") >> level;
    if ((cause == EACCES || cause == EPERM) && level > 2)
        return Error("kernel.perf_event_paranoid is {}; `sysctl kernel.perf_event_paranoid=2` allows it",
                     level);
    return Error(
        "perf_event_open failed ({}); it needs kernel.perf_event_paranoid at 2 or less, and a container's "
        "seccomp profile must allow it",
        errno_text(cause));
}

std::vector<int> threads_to_observe(int pid, const PerfOptions& options) {
    std::vector<int> threads = options.is_running ? live_threads(pid) : std::vector<int>();
    if (threads.empty()) threads = {pid};
    for (int other : options.other_pids) {
        const std::vector<int> more = live_threads(other);
        if (!more.empty() && open_event(common_attributes(options), more.front(), -1))
            threads.insert(threads.end(), more.begin(), more.end());
    }
    return threads;
}

// Children inherit an event only if it is bound to one core.
void PerfRings::Rings::open(perf_event_attr attributes, std::span<const int> threads, size_t bytes) {
    for (long core = 0; core < sysconf(_SC_NPROCESSORS_CONF); core++) {
        if (File event = open_event(attributes, threads.front(), core)) {
            events.push_back(std::move(event));
            cores_.push_back(core);
        } else if (errno != ENODEV) {
            throw refusal(errno);
        }
    }
    for (; !map_all(bytes); bytes /= 2) {
        if (bytes == kSmallestRingBytes)
            throw Error(
                "there is no locked memory left for the kernel's records; raise kernel.perf_event_mlock_kb "
                "or `ulimit -l`");
    }
    add_events(attributes, threads.subspan(1), events);
}

void PerfRings::Rings::add_events(perf_event_attr attributes, std::span<const int> threads,
                                  std::vector<File>& added) const {
    for (int tid : threads) {
        for (size_t ring = 0; ring < cores_.size(); ring++) {
            File event = open_event(attributes, tid, cores_[ring]);
            if (!event && errno == ESRCH) break;
            if (!event ||
                ioctl(event.descriptor(), PERF_EVENT_IOC_SET_OUTPUT, events[ring].descriptor()) != 0)
                throw refusal(errno);
            added.push_back(std::move(event));
        }
    }
}

// Lost samples are reported only for a program without the runtime. Elsewhere, the probes still account for
// the time that they stood for.
PerfRings::PerfRings(int pid, const PerfOptions& options) : reports_lost_samples_(options.starts_at_exec) {
    const std::vector<int> threads = threads_to_observe(pid, options);
    reports_.open(report_attributes(options), threads, kSwitchRingBytes);
    if (options.sample_period_ns == 0) return;
    samples_kernel_ = static_cast<bool>(
        open_event(sample_attributes(options, options.sample_period_ns, true), threads.front(), -1));
    samples_.open(sample_attributes(options, options.sample_period_ns, samples_kernel_), threads,
                  kSampleRingBytes);
    if (options.boost_period_ns == 0) return;
    perf_event_attr boost = sample_attributes(options, options.boost_period_ns, samples_kernel_);
    if (!options.is_boosted) {
        boost.disabled = 1;
        boost.enable_on_exec = 0;
    }
    samples_.add_events(boost, threads, boost_events_);
}

// An event hangs up once its thread and all that inherited it have ended.
bool PerfRings::has_threads() const {
    return !reports_.events.empty() && (poll_events(reports_.events.front()) & (POLLHUP | POLLERR)) == 0;
}

int64_t PerfRings::cpu_time() const {
    int64_t sum = 0;
    for (const File& event : samples_.events)
        if (int64_t count = 0; ::read(event.descriptor(), &count, sizeof count) == sizeof count) sum += count;
    return sum;
}

void PerfRings::set_boost(bool on) { set_enabled(boost_events_, on); }

void PerfRings::end_samples() {
    set_boost(false);
    set_enabled(samples_.events, false);
}

File sample_own_thread(int64_t period_ns, uint32_t stack_bytes) {
    perf_event_attr attributes = sample_attributes({.stack_bytes = stack_bytes}, period_ns, false);
    attributes.inherit = 0;
    return open_event(attributes, 0, -1);
}

std::optional<std::string> read_exec(const PerfRecord& record) {
    constexpr size_t kIdBytes = 8;  // a pid and a tid
    if (record.type != PERF_RECORD_COMM || (record.flags & PERF_RECORD_MISC_COMM_EXEC) == 0 ||
        record.body.size() < kIdBytes)
        return std::nullopt;
    return record.body.c_str() + kIdBytes;
}

std::optional<StackSample> read_sample(const PerfRecord& record) {
    std::string_view body = record.body;
    const auto head = take_head<SampleHead>(body);
    if (!head || head->abi != PERF_SAMPLE_REGS_ABI_64 || head->stack_size > body.size()) return std::nullopt;
    std::string_view after_stack = body.substr(head->stack_size);
    const bool is_in_kernel = (record.flags & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    StackSample sample{.pid = record.pid,
                       .tid = record.tid,
                       .monotonic_ns = record.monotonic_ns,
                       .state = is_in_kernel ? trace::ThreadState::kKernel : trace::ThreadState::kUser,
                       .stack = std::string(body.substr(
                           0, std::min(head->stack_size, take_head<uint64_t>(after_stack).value_or(0))))};
    for (size_t index = 0; index < kRegisterNumbers.size(); index++)
        sample.registers.values[kRegisterNumbers[index]] = head->registers[index];
    return sample;
}

bool PerfRings::map_after_fork() {
    const size_t report_bytes = reports_.unmap_all();
    const size_t sample_bytes = samples_.unmap_all();
    return reports_.map_all(report_bytes) && samples_.map_all(sample_bytes);
}

size_t PerfRings::Rings::unmap_all() {
    const std::vector<Mapping> old = std::exchange(memory_, {});
    return old.empty() ? 0 : old.front().size() - kPageSize;
}

bool PerfRings::Rings::map_all(size_t bytes) try {
    memory_.clear();
    for (const File& event : std::span(events).first(cores_.size()))
        memory_.emplace_back(event, 0, kPageSize + bytes, PROT_READ | PROT_WRITE, MAP_SHARED);
    return true;
} catch (const Error&) {
    return false;
}

void PerfRings::read(std::vector<PerfRecord>& records) {
    reports_.read(records);
    samples_.read(records, reports_lost_samples_ ? 0 : PERF_RECORD_LOST);
}

void PerfRings::Rings::read(std::vector<PerfRecord>& records, uint32_t unwanted_type) {
    std::string wrapped;
    for (const Mapping& memory : memory_) {
        auto& page = *reinterpret_cast<perf_event_mmap_page*>(memory.data());
        const std::string_view data(reinterpret_cast<const char*>(memory.data()) + kPageSize,
                                    memory.size() - kPageSize);
        const uint64_t head = std::atomic_ref(page.data_head).load(std::memory_order_acquire);
        if (head == page.data_tail) continue;
        for (uint64_t tail = page.data_tail; tail < head;) {
            perf_event_header header{};
            std::memcpy(&header, &data[tail % data.size()], sizeof header);
            if (header.size < sizeof header) break;
            std::string_view record = data.substr(tail % data.size(), header.size);
            if (record.size() < header.size)
                record = wrapped.assign(record).append(data.substr(0, header.size - record.size()));
            if (header.type != unwanted_type) add_record(header, record.substr(sizeof header), records);
            tail += header.size;
        }
        std::atomic_ref(page.data_tail).store(head, std::memory_order_release);
    }
}

}  // namespace luge::recorder
