#include "reading/salvaged_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <list>

#include "recorder/salvage/salvage.h"
#include "support/temporary_folder.h"
#include "trace/file_index.h"
#include "trace/folder.h"

namespace luge::reading {

namespace fs = std::filesystem;

fs::path salvage_trace(const fs::path& folder, const Warn& warn) {
    static std::list<TemporaryFolder> kept_until_exit;
    const std::vector<fs::path> files = trace::trace_files(folder);
    std::optional<fs::path> stand_in;
    for (const fs::path& file : files) {
        if (recorder::is_finished(file)) continue;
        // A newer or unreadable file is an error here, and not a failed salvage.
        if (recorder::wait_until_finished(file, trace::index_file(file))) continue;
        try {
            if (access(file.c_str(), W_OK) == 0) {
                // Another reader may be salvaging it just now.
                const File turn = File::open(file, O_RDWR);
                flock(turn.descriptor(), LOCK_EX);
                recorder::salvage(file);
                continue;
            }
            if (!stand_in) stand_in = kept_until_exit.emplace_back().path();
            recorder::salvage(file, *stand_in / file.filename());
        } catch (const std::exception& error) {
            if (std::error_code ignored; !fs::exists(file, ignored)) continue;  // another run has moved it
            warn(fmt::format("cannot salvage the last events of {}: {}", file.string(), error.what()));
        }
    }
    if (!stand_in || fs::is_empty(*stand_in)) return folder;
    for (const fs::path& file : files)
        if (!fs::exists(*stand_in / file.filename()))
            fs::create_symlink(fs::absolute(file), *stand_in / file.filename());
    return *stand_in;
}

void salvage_if_trace(const fs::path& folder, const Warn& warn) {
    try {
        salvage_trace(folder, warn);
    } catch (const std::runtime_error&) {
        return;  // whoever uses the folder next says what is wrong with it
    }
}

}  // namespace luge::reading
