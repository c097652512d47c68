#include "recorder/kernel/perf_rings.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <fstream>

#include "channel/layout.h"
#include "recorder/attach/live_process.h"
#include "support/error.h"

namespace luge::recorder {
namespace {

using channel::kPageSize;

// For each core. Rings are locked memory, of which a user has 512 KiB a core and then `ulimit -l`.
constexpr size_t kSwitchRingBytes = 256 << 10;
constexpr size_t kSampleRingBytes = 4 << 20;
constexpr size_t kSmallestRingBytes = 32 << 10;
constexpr uint32_t kSampledStackBytes = 16 << 10;
// The general registers and the instruction pointer, without the flags and the segments.
constexpr uint64_t kRegisterMask = 0xff01ff;
static_assert(std::popcount(kRegisterMask) == kSampledRegisters);

struct Identity {
    int32_t pid;
    int32_t tid;
    int64_t time;
};

perf_event_attr attributes_for(PerfWishes wishes) {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_DUMMY;
    attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attributes.inherit = 1;
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    attributes.sample_id_all = attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    attributes.context_switch = wishes.switches;
    if (wishes.sample_period_ns > 0) {
        attributes.config = PERF_COUNT_SW_TASK_CLOCK;
        attributes.disabled = attributes.enable_on_exec = !wishes.is_running;
        attributes.sample_period = wishes.sample_period_ns;
        attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attributes.sample_regs_user = kRegisterMask;
        attributes.sample_stack_user = kSampledStackBytes;
        attributes.mmap = attributes.comm = attributes.comm_exec = attributes.task = 1;
    }
    return attributes;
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

void add_record(const perf_event_header& header, std::string_view body, std::vector<PerfRecord>& records) {
    Identity identity{};
    if (body.size() < sizeof identity) return;
    // A sample starts with it, and any other record ends with it.
    const bool is_sample = header.type == PERF_RECORD_SAMPLE;
    std::memcpy(&identity, body.data() + (is_sample ? 0 : body.size() - sizeof identity), sizeof identity);
    records.push_back(
        {header.type, header.misc, identity.pid, identity.tid, identity.time,
         std::string(body.substr(is_sample ? sizeof identity : 0, body.size() - sizeof identity))});
}

}  // namespace

// Children inherit an event only if it is bound to one core.
PerfRings::PerfRings(int pid, PerfWishes wishes) {
    perf_event_attr attributes = attributes_for(wishes);
    auto open = [&](int tid, long core) {
        return File(
            static_cast<int>(syscall(SYS_perf_event_open, &attributes, tid, core, -1, PERF_FLAG_FD_CLOEXEC)));
    };
    const std::vector<int> threads = wishes.is_running ? live_threads(pid) : std::vector<int>();
    const int first = threads.empty() ? pid : threads.front();
    for (long core = 0; core < sysconf(_SC_NPROCESSORS_CONF); core++) {
        if (File event = open(first, core))
            rings_.push_back({std::move(event), core});
        else if (errno != ENODEV)
            throw refusal(errno);
    }
    for (size_t bytes = wishes.sample_period_ns > 0 ? kSampleRingBytes : kSwitchRingBytes; !map_all(bytes);
         bytes /= 2) {
        if (bytes == kSmallestRingBytes)
            throw Error(
                "there is no locked memory left for the kernel's records; raise kernel.perf_event_mlock_kb "
                "or `ulimit -l`");
    }
    for (size_t index = 1; index < threads.size(); index++) {
        for (const Ring& ring : rings_) {
            File event = open(threads[index], ring.core);
            if (!event && errno == ESRCH) break;
            if (!event || ioctl(event.descriptor(), PERF_EVENT_IOC_SET_OUTPUT, ring.event.descriptor()) != 0)
                throw refusal(errno);
            further_events_.push_back(std::move(event));
        }
    }
}

bool PerfRings::map_all(size_t bytes) try {
    for (Ring& ring : rings_) ring.memory = Mapping();
    for (Ring& ring : rings_)
        ring.memory = Mapping(ring.event, 0, kPageSize + bytes, PROT_READ | PROT_WRITE, MAP_SHARED);
    return true;
} catch (const Error&) {
    return false;
}

void PerfRings::read(std::vector<PerfRecord>& records) {
    for (const Ring& ring : rings_) {
        auto& page = *reinterpret_cast<perf_event_mmap_page*>(ring.memory.data());
        const std::string_view data(reinterpret_cast<const char*>(ring.memory.data()) + kPageSize,
                                    ring.memory.size() - kPageSize);
        const uint64_t head = std::atomic_ref(page.data_head).load(std::memory_order_acquire);
        if (head == page.data_tail) continue;
        for (uint64_t tail = page.data_tail; tail < head;) {
            perf_event_header header{};
            std::memcpy(&header, &data[tail % data.size()], sizeof header);
            if (header.size < sizeof header) break;
            std::string_view record = data.substr(tail % data.size(), header.size);
            if (record.size() < header.size)
                record = bytes_.assign(record).append(data.substr(0, header.size - record.size()));
            add_record(header, record.substr(sizeof header), records);
            tail += header.size;
        }
        std::atomic_ref(page.data_tail).store(head, std::memory_order_release);
    }
}

}  // namespace luge::recorder
