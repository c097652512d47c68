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
    std::string_view of_libraries(int tid, const std::vector<Region>& code);

private:
    using Known = std::map<std::tuple<dev_t, ino_t, time_t, long>, std::string_view>;
    static std::string_view of_file(const std::string& path, Known& known,
                                    std::string_view (*examine)(const std::string&));

    Known programs_, libraries_;
};

}  // namespace luge::recorder
