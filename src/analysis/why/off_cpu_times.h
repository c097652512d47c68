// How long threads were off the CPU within given windows of time. It holds only what touches those.
#pragma once

#include <map>
#include <vector>

#include "analysis/why/evidence.h"
#include "analysis/why/stretch_profile.h"

namespace luge::analysis {

// Stretches of time, which may be added in any order and may overlap.
class Windows {
public:
    void add(Nanos from, Nanos to) { windows_.emplace_back(from, to); }
    // Call it before asking.
    void merge();
    bool touch(Nanos from, Nanos to) const;

private:
    std::vector<std::pair<Nanos, Nanos>> windows_;
};

class OffCpuTimes {
public:
    OffCpuTimes(const Evidence& evidence, const std::map<trace::TrackId, Windows>& windows_of_threads);

    // Has no work, and of Luge's time only that for which it held the thread.
    Times within(trace::TrackId thread, Nanos from, Nanos to) const;

private:
    using Part = Nanos Times::*;
    struct Absence {
        Nanos from;
        Nanos to;
        Part part;
        Times before;  // the sum of the earlier ones
    };

    static void append(std::vector<Absence>& absences, Nanos from, Nanos to, Part part);
    static Times until(const std::vector<Absence>& absences, Nanos time);

    std::map<trace::TrackId, std::vector<Absence>> by_thread_;
};

}  // namespace luge::analysis
