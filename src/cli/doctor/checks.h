// Finds out what Luge can do on this machine, by trying what the recorder would.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace luge::cli {

struct Finding {
    enum Status : uint8_t {
        kOk,
        kAbsent,   // the build left it out
        kWarning,  // recording is slower, or can do less
        kFailure,  // nothing can be recorded
    };

    std::string check;
    Status status = kOk;
    std::string text;
    std::string remedy;  // empty if all is well
};

// It forks, so no other thread may be running.
std::vector<Finding> check_machine();

}  // namespace luge::cli
