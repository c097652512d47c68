// The arguments of the events by which a team of threads runs a parallel region.
#pragma once

#include <optional>

#include "trace/arguments.h"

namespace luge::trace {

struct TeamPlace {
    explicit TeamPlace(std::string_view note) {
        for (ArgumentReader argument(note); argument.next();) {
            const auto* number = std::get_if<uint64_t>(&argument.value);
            if (number == nullptr) continue;
            if (argument.key == "region") region = *number;
            if (argument.key == "thread_num") thread = *number;
            if (argument.key == "num_threads") threads = *number;
            if (argument.key == "iteration") iteration = *number;
        }
    }

    std::optional<uint64_t> region;  // the number of the run in its process
    uint64_t thread = 0;
    uint64_t threads = 0;
    std::optional<uint64_t> iteration;  // of an ordered loop
};

}  // namespace luge::trace
