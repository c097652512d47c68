// What `luge record` says on standard error when the program has ended.
#pragma once

#include <string>

#include "recorder/summary.h"

namespace luge::cli {

void print_summary(const recorder::Summary& summary, const std::string& folder, const std::string& outcome);
// What went wrong, which is said even with --quiet.
void print_warnings(const recorder::Summary& summary);

}  // namespace luge::cli
