// Tells from a program's files whether even a brief ptrace stop could change what it does.
#pragma once

#include <sys/types.h>

#include <map>
#include <string_view>
#include <tuple>

#include "recorder/attach/live_process.h"

namespace luge::recorder {

class PtraceAversion {
public:
    // Each gives a reason that follows "since it", or nothing.
    std::string_view of_program(int tid);
    static std::string_view of_libraries(const std::vector<Region>& code);

private:
    std::map<std::tuple<dev_t, ino_t, time_t, long>, std::string_view> known_;
};

}  // namespace luge::recorder
