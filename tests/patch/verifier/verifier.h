// Checks a plan against its file. It shares no code with the planner or with src/binary: it reads the file
// through elfutils, disassembles it again, and searches for branch targets in its own way.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "patch/plan.h"

namespace luge::verifier {

// What is wrong with the plan, one line for each fault. Throws an Error if the file has no section headers.
std::vector<std::string> verify(const std::filesystem::path& file, const patch::Plan& plan,
                                const patch::PlanOptions& options = {});

}  // namespace luge::verifier
