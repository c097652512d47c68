#include "formats/importers.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>

#include "formats/staging.h"
#include "support/error.h"

namespace luge::formats {
namespace {

namespace fs = std::filesystem;

// On a damaged file, the OTF libraries may print, exit or crash. In a child, that is only a failure.
void run_in_child(const fs::path& source, const std::function<void()>& work) {
    const File complaint(memfd_create("complaint", MFD_CLOEXEC));
    const File nowhere = File::open("/dev/null", O_WRONLY);
    signal(SIGCHLD, SIG_DFL);
    const pid_t child = complaint ? fork() : -1;
    if (child < 0) throw Error("cannot start reading {}: {}", source.string(), errno_text());
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_DUMPABLE, 0);
        for (int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere.descriptor(), stream);
        try {
            work();
        } catch (const std::exception& error) {
            _exit(complaint.write(error.what()) ? 1 : 2);
        }
        _exit(0);
    }
    int status = 0;
    if (waitpid(child, &status, 0) == child && status == 0) return;
    std::string text(complaint.size(), 0);
    if (complaint.read_at(0, text) > 0) throw Error("{}", text);
    throw Error("cannot import {}: it is too damaged for the library that reads its format", source.string());
}

bool is_database(const fs::path& source) {
    constexpr std::string_view kMagic = "SQLite format 3";
    std::string start(kMagic.size(), 0);
    File::open(source, O_RDONLY).read_at(0, start);
    return start == kMagic;
}

void read_by_format(const ImportOptions& options, const fs::path& scratch, TraceBuilder& builder) {
    const fs::path& source = options.source;
    if (source.extension() == ".otf") return read_otf(source, scratch, builder);
    if (source.extension() == ".otf2") return read_otf2(source, scratch, builder);
    if (is_database(source)) return read_rocpd(options, builder);
    if (!read_xray(options, builder))
        throw Error(
            "{} is not an XRay log or a rocpd database, nor named as the .otf or .otf2 file of a trace",
            source.string());
}

}  // namespace

void import_trace(const ImportOptions& options, const fs::path& result) {
    const fs::path& source = options.source;
    File::open(source, O_RDONLY | O_NONBLOCK);  // says why, if it cannot be read
    if (!fs::is_regular_file(source))
        throw Error(
            "{} is not a file: name an XRay log, a rocpd database, or the .otf or .otf2 file of a trace",
            source.string());
    for (const fs::path& other : options.more_sources)
        if (!is_database(source) || !fs::is_regular_file(other) || !is_database(other))
            throw UsageError("only rocpd databases can be imported together, and {} is none",
                             (is_database(source) ? other : source).string());
    if (!options.binaries.empty() &&
        (source.extension() == ".otf" || source.extension() == ".otf2" || is_database(source)))
        throw UsageError("--binary is for XRay logs, and {} has its own names", source.string());
    const Staging scratch(result);
    run_in_child(source, [&] {
        TraceBuilder builder(result, options.recording);
        read_by_format(options, scratch.folder(), builder);
        builder.finish();
    });
}

}  // namespace luge::formats
