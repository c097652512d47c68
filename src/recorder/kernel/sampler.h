// Unwinds the stacks that the kernel has copied, and writes each as nested calls that last one period.
//
// It learns what is loaded where from the kernel too, and so needs no runtime in the program.
#pragma once

#include "recorder/kernel/perf_rings.h"
#include "recorder/kernel/sampled_file.h"
#include "recorder/kernel/side_track.h"
#include "recorder/modules/module_catalog.h"

namespace luge::recorder {

class Sampler {
public:
    Sampler(DrainContext& context, const ModuleCatalog& modules, int64_t period_ns)
        : context_(context), modules_(modules), period_ns_(period_ns) {}

    // The kernel reports only what a process maps from now on.
    void take_running(int pid);
    // Records must come in order of time. `process` is the one that the trace files the thread under.
    void take(const PerfRecord& record, trace::Nanos time, const TracedProcess& process);
    void flush();
    uint64_t samples() const { return samples_; }

private:
    struct Region {
        uint64_t end;
        uint64_t offset;
        SampledFile* file;  // null for code that was made at run time
    };
    using AddressSpace = std::map<uint64_t, Region>;  // by their starts
    struct Thread {
        trace::ProcessId process;
        SideTrack track;
    };

    void add_region(const PerfRecord& record);
    SampledFile* open(const std::string& path);
    void add_sample(const PerfRecord& record, trace::Nanos time, const TracedProcess& process);
    bool leave_stub(binary::FrameRegisters& frame, const TracedProcess& process) const;
    std::vector<trace::NameId> unwind(const AddressSpace& space, binary::FrameRegisters frame,
                                      const binary::StackCopy& stack);
    void end_thread(int tid);

    DrainContext& context_;
    const ModuleCatalog& modules_;
    const int64_t period_ns_;
    std::map<int, AddressSpace> spaces_;  // by pid
    std::map<int, size_t> further_threads_;
    std::map<binary::FileIdentity, std::unique_ptr<SampledFile>> files_;
    std::map<int, Thread> threads_;  // by tid
    uint64_t samples_ = 0;
};

}  // namespace luge::recorder
