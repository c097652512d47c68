// How much of the machine a program may use.
#pragma once

#include <string>

namespace luge::recorder {

// As trace::Process::cpus. 0 stands for Luge itself.
std::string allowed_cpus(int pid);
// As trace::Recording::cpu_quota, for Luge's own control group.
double cpu_quota();

}  // namespace luge::recorder
