// What some traces tell of the code in each traced module: which functions were entered, and how often.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "trace/trace.h"

namespace luge::cli {

struct ModuleEvidence {
    std::vector<trace::Module> descriptions;  // of each recording, which may have had other options
    std::map<uint64_t, uint64_t> calls;       // by address; 0 for a function whose calls were not counted
    std::set<uint64_t> sampled;               // the addresses of the functions that samples found
    std::set<std::string> sampled_inlined;    // the symbols of those that they found inlined
    std::set<uint64_t> with_lost_counts;      // --overhead took their probes out
};

struct Evidence {
    // By build id, or else by path, and by which functions the file has.
    std::map<std::pair<std::string, uint64_t>, ModuleEvidence> modules;
    // Why a function that has probes and no call may have run all the same. Empty if all calls are there.
    std::vector<std::string> doubts;
    bool is_complete = true;

    void add(const trace::Trace& trace);
};

}  // namespace luge::cli
