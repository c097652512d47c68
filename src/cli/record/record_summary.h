// What `luge record` says on standard error when the program has ended.
#pragma once

#include <string>

#include "recorder/drain/summary.h"

namespace luge::cli {

void print_summary(const recorder::Summary& summary, const std::string& folder, const std::string& outcome);
// The part of the summary that does not need the recording to have ended.
void print_program(const recorder::Summary& summary);
// What went wrong, which is said even with --quiet.
void print_warnings(const recorder::Summary& summary);

}  // namespace luge::cli
