// Finds the program to trace, and refuses one that the runtime cannot be loaded into.
#pragma once

#include <filesystem>
#include <string>

#include "support/error.h"

namespace luge::recorder {

// The program cannot be run at all.
class CannotRun : public Error {
public:
    static constexpr int kNotExecutable = 126;
    static constexpr int kNotFound = 127;

    CannotRun(int exit_status, const std::string& text) : Error("{}", text), status(exit_status) {}

    int status;
};

struct FoundProgram {
    std::filesystem::path path;
    bool takes_runtime = true;
};

// The file that a shell would run. Throws CannotRun.
std::filesystem::path search_path(const std::string& name);

// Searches PATH as a shell does. Throws CannotRun, or an Error if the program would run untraced. Sampling
// needs no runtime, and so works for more programs.
FoundProgram find_traceable_program(const std::string& name, bool is_sampled);

}  // namespace luge::recorder
