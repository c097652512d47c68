// What the kernel reports of a process and of all that it starts, through perf_event_open. That needs no
// root, and puts nothing into the program.
#pragma once

#include <linux/perf_event.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "recorder/base/stack_sample.h"
#include "support/error.h"
#include "support/file.h"

namespace luge::recorder {

struct PerfOptions {
    bool switches = false;
    int64_t sample_period_ns = 0;  // of a thread's time on the CPU, or 0 for no samples
    int64_t boost_period_ns = 0;   // of further samples, while the boost is on
    bool is_boosted = false;       // at first
    uint32_t stack_bytes = 0;
    bool is_running = false;  // so each thread that it has needs events of its own
    bool starts_at_exec = false;
    std::vector<int> other_pids;  // that are running too; those that refuse are left out
};

struct PerfRecord {
    uint32_t type;  // PERF_RECORD_*
    uint16_t flags;
    int pid;
    int tid;
    int64_t monotonic_ns;
    std::string body;  // what the type has besides
};

// Decodes a sample, except for its weight. Nothing for a thread that has no 64-bit registers of its own.
std::optional<StackSample> read_sample(const PerfRecord& record);

// If the record tells of an exec, the first 15 bytes of the new program's name.
std::optional<std::string> read_exec(const PerfRecord& record);

// An event that samples the calling thread, unless that is refused.
File sample_own_thread(int64_t period_ns, uint32_t stack_bytes);

// The threads that need events of their own. Those that they start inherit them.
std::vector<int> threads_to_observe(int pid, const PerfOptions& options);
// For samples of the time on the CPU, with the registers and the top of the stack.
perf_event_attr sample_attributes(const PerfOptions& options, int64_t period_ns, bool with_kernel);
// Sets errno if it fails.
File open_event(perf_event_attr attributes, int tid, long core);
// Why perf_event_open is refused as a whole, and the remedy.
Error refusal(int cause);

class PerfRings {
public:
    // Throws an Error that names the cause and the remedy.
    PerfRings(int pid, const PerfOptions& options);

    // Appends the records that have arrived. Those of one core are in order of time.
    void read(std::vector<PerfRecord>& records);

    // Whether a thread is sampled in the kernel too, which takes a privilege.
    bool samples_kernel() const { return samples_kernel_; }
    bool has_threads() const;
    // The CPU time of all threads so far. It is known only while sampling.
    int64_t cpu_time() const;
    void set_boost(bool on);
    void end_samples();
    // A child inherits the events but not their memory. Call it first thing there, while the parent lives.
    bool map_after_fork();

    // One ring for each core, and the events that write to them.
    class Rings {
    public:
        // Takes less memory if there is not that much to be had.
        void open(perf_event_attr attributes, std::span<const int> threads, size_t bytes);
        void add_events(perf_event_attr attributes, std::span<const int> threads,
                        std::vector<File>& added) const;
        // Leaves out the records of one type.
        void read(std::vector<PerfRecord>& records, uint32_t unwanted_type = 0);

        // unmap_all() returns the size to give to map_all().
        size_t unmap_all();
        bool map_all(size_t bytes);

        std::vector<File> events;  // first those of the rings themselves

    private:
        std::vector<long> cores_;
        std::vector<Mapping> memory_;
    };

private:
    // Samples are large, and may be lost at little cost. So they must not crowd out the other records.
    Rings reports_;
    Rings samples_;
    // A period cannot be changed for the children that have inherited it, so each rate has events of its own.
    std::vector<File> boost_events_;
    bool samples_kernel_ = true;
    bool reports_lost_samples_;
};

}  // namespace luge::recorder
