// What `luge record` does about the processes that outlive the program, as a daemon does.
#pragma once

#include "cli/record/record_request.h"
#include "recorder/launch/launch.h"

namespace luge::cli {

// Records the descendants as the request says, once the program has ended. If that is to go on in the
// background, Luge ends here as the program did, and it is the background process that returns.
void see_to_descendants(const RecordRequest& request, recorder::Recorder& recorder, recorder::Launch& launch,
                        std::chrono::steady_clock::time_point deadline);

}  // namespace luge::cli
