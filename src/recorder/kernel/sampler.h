// Unwinds the stacks of samples, and writes each as nested calls that end when it was taken.
//
// It learns what is loaded where from the kernel, and so needs no runtime in the program.
#pragma once

#include "recorder/base/stack_sample.h"
#include "recorder/kernel/code_regions.h"
#include "recorder/kernel/jit_code.h"
#include "recorder/kernel/side_track.h"

namespace luge::recorder {

class Sampler {
public:
    Sampler(DrainContext& context, ModuleCatalog& modules, bool names_inlined)
        : context_(context), modules_(modules), names_inlined_(names_inlined) {}

    CodeRegions& regions() { return regions_; }

    // `process` and `tid` are those that the trace files the thread under. Returns the innermost frame,
    // unless the time is Luge's.
    std::optional<trace::NameId> add(const StackSample& sample, trace::Nanos time,
                                     const TracedProcess& process, int tid);
    // add() in two steps, for a sample of a performance event. Its count may still grow in between.
    struct Unwound {
        trace::SampleNote note;
        std::vector<trace::NameId> names;  // outermost first
    };
    Unwound unwind(const StackSample& sample, const TracedProcess& process);
    void write(const StackSample& sample, const Unwound& unwound, trace::Nanos time, trace::ProcessId process,
               int tid);
    // Also ends the tracks of the threads that are gone.
    void flush();

    uint64_t samples() const { return samples_; }
    // All the time that the samples show to be Luge's, and its parts for taking samples and for the probes.
    double luges_ns() const { return luges_ns_; }
    double cost_ns() const { return cost_ns_; }
    double probes_ns() const { return probes_ns_; }

private:
    struct Thread {
        SideTrack track;
        int pid;
        bool is_active;  // since the last flush
    };
    // Samples of different sources do not come in one order of time, so each source has a track of its own.
    enum class Source : uint8_t { kPerf, kPoller, kEvents };
    using ThreadKey = std::tuple<int, trace::ProcessId, Source>;  // with the tid

    enum class Position : uint8_t { kElsewhere, kDisplaced, kStub };
    Position leave_stub(binary::FrameRegisters& frame, const StackSample& sample,
                        const TracedProcess& process) const;
    trace::CodeOwner owner_in_runtime(const StackSample& sample, const CodeRegions::Code& code,
                                      const TracedProcess& process) const;
    std::optional<binary::FrameCode> name_without_file(int pid, uint64_t address, bool is_anonymous,
                                                       bool is_innermost, std::vector<trace::NameId>& names);
    void share_stub(trace::SampleNote& note);
    std::vector<trace::NameId> walk_stack(const StackSample& sample, const TracedProcess& process,
                                          trace::SampleNote& note);

    DrainContext& context_;
    ModuleCatalog& modules_;
    const bool names_inlined_;
    CodeRegions regions_;
    std::map<int, JitCode> jit_code_;  // by pid
    std::map<ThreadKey, Thread> threads_;
    uint64_t samples_ = 0;
    uint64_t samples_in_stubs_ = 0;
    double luges_ns_ = 0;
    double cost_ns_ = 0;
    double probes_ns_ = 0;
};

}  // namespace luge::recorder
