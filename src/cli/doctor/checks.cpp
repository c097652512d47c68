#include "cli/doctor/checks.h"

#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/rseq.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "recorder/base/channel_file.h"
#include "recorder/base/clock.h"
#include "recorder/base/live_process.h"
#include "recorder/kernel/perf_rings.h"
#include "recorder/launch/launch.h"
#include "recorder/modules/adapters.h"
#include "support/error.h"
#include "support/features.h"
#include "support/units.h"

namespace luge::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSlowPath = "so each traced call costs several system calls";

Finding ok(std::string check, std::string text) { return {std::move(check), Finding::kOk, std::move(text)}; }

// The recorder's errors give the cause, a semicolon and the remedy.
Finding refused(std::string check, Finding::Status status, std::string_view effect, std::string_view error) {
    const size_t end = std::min(error.find("; "), error.size());
    return {std::move(check), status, fmt::format("{}: {}", effect, error.substr(0, end)),
            std::string(error.substr(std::min(end + 2, error.size())))};
}

Finding check_runtime() try {
    recorder::find_runtime();
    return ok("runtime", fmt::format("found in {}", recorder::library_folder().string()));
} catch (const Error& error) {
    return refused("runtime", Finding::kFailure, "nothing can be recorded", error.what());
}

Finding check_clock() {
    if (recorder::Clock().source() == channel::Clock::kTsc)
        return ok("clock", "the kernel trusts the time-stamp counter");
    if (recorder::user_wants_monotonic_clock())
        return {"clock", Finding::kWarning,
                fmt::format("LUGE_CLOCK rules out the time-stamp counter, {}", kSlowPath),
                "unset LUGE_CLOCK"};
    return {
        "clock", Finding::kWarning,
        fmt::format("the kernel does not list the time-stamp counter as a clock source, {}", kSlowPath),
        "see why with `dmesg | grep -i tsc`; a virtual machine needs an invariant counter, as from QEMU's "
        "`-cpu host,+invtsc`, and a container needs /sys"};
}

Finding check_rseq() {
    if (__rseq_size != 0) return ok("rseq", "restartable sequences are on");
    const char* tunables = std::getenv("GLIBC_TUNABLES");
    const bool is_turned_off = tunables != nullptr && std::string_view(tunables).find(
                                                          "glibc.pthread.rseq=0") != std::string_view::npos;
    return {"rseq", Finding::kWarning, fmt::format("restartable sequences are off, {}", kSlowPath),
            is_turned_off ? "take glibc.pthread.rseq=0 out of GLIBC_TUNABLES"
                          : "use Linux 4.18 or later, and a sandbox or seccomp profile that allows rseq"};
}

Finding check_shared_memory() {
    std::error_code error;
    const uint64_t free_bytes = fs::space("/dev/shm", error).available;
    const std::string room = format_size(error ? 0 : free_bytes);
    try {
        const fs::path no_fallback = "/dev/null";
        const recorder::ChannelFile channel(no_fallback, channel::Clock::kMonotonic);
        return ok("shared_memory", fmt::format("/dev/shm has {} free", room));
    } catch (const Error&) {
        const bool is_writable = access("/dev/shm", W_OK | X_OK) == 0;
        return {
            "shared_memory", Finding::kWarning,
            fmt::format("/dev/shm {}, so the recorder's buffers go into the trace's folder, which is slower",
                        is_writable ? fmt::format("has only {} free", room) : "cannot be written"),
            is_writable ? "free some of it, or enlarge it with `mount -o remount,size=512M /dev/shm` or "
                          "`docker run --shm-size 512m`"
                        : "mount it for everyone, with `mount -t tmpfs -o mode=1777 tmpfs /dev/shm`"};
    }
}

Finding check_perf_events() try {
    const recorder::PerfRings rings(getpid(), {.switches = true});
    return ok("perf_event_paranoid", "it allows exact time off the CPU, and samples without ptrace");
} catch (const Error& error) {
    return refused("perf_event_paranoid", Finding::kWarning,
                   "samples take brief ptrace stops, and time off the CPU is estimated", error.what());
}

// PTRACE_SEIZE does not stop its target, and the kernel detaches when this process exits.
void try_attaching(int pid) {
    const recorder::LiveProcess process(pid);
    if (ptrace(PTRACE_SEIZE, pid, 0, 0) != 0)
        throw Error("ptrace fails ({}); end any debugger of luge, and see that no seccomp profile forbids it",
                    errno_text());
}

// A child tries to attach to this process, since Yama may let a process trace only its own descendants.
Finding check_ptrace() {
    const File complaint(memfd_create("complaint", MFD_CLOEXEC));
    signal(SIGCHLD, SIG_DFL);
    const pid_t parent = getpid();
    const pid_t child = complaint ? fork() : -1;
    if (child < 0) throw Error("cannot start a process: {}", errno_text());
    if (child == 0) {
        try {
            try_attaching(parent);
        } catch (const Error& error) {
            _exit(complaint.write(error.what()) ? 1 : 2);
        }
        _exit(0);
    }
    int status = 0;
    if (waitpid(child, &status, 0) == child && status == 0)
        return ok("ptrace", geteuid() == 0 ? "--pid can attach" : "--pid can attach to your own processes");
    std::string text(complaint.size(), 0);
    if (complaint.read_at(0, text) == 0)
        text = "the attempt was killed; see that no seccomp profile forbids ptrace";
    return refused("ptrace", Finding::kWarning, "--pid cannot attach", text);
}

Finding check_feature(const Feature& feature) {
    if (feature.is_built) return ok(std::string(feature.name), std::string(feature.title));
    return {std::string(feature.name), Finding::kAbsent, fmt::format("built without {}", feature.title),
            feature.remedy()};
}

// An adapter counts as built if its library exists, which is the recorder's rule too.
Finding check_adapter(const recorder::Adapter& adapter) {
    const fs::path folder = recorder::library_folder() / "luge";
    const std::string name =
        fs::path(adapter.file).stem().string().substr(std::string_view("libluge-").size());
    if (adapter.is_built(folder)) return ok(name, fmt::format("the adapter for {}", adapter.interface));
    for (const Feature& feature : all_features())
        if (feature.name == name && !feature.is_built) return check_feature(feature);
    return {
        name, Finding::kWarning,
        fmt::format("the adapter for {} is not at {}", adapter.interface, (folder / adapter.file).string()),
        "build or install Luge again"};
}

}  // namespace

std::vector<Finding> check_machine() {
    std::vector<Finding> findings = {check_runtime(),       check_clock(),       check_rseq(),
                                     check_shared_memory(), check_perf_events(), check_ptrace()};
    // One file may serve two interfaces, and some adapters are features too.
    auto add_once = [&](Finding finding) {
        if (std::ranges::count(findings, finding.check, &Finding::check) == 0)
            findings.push_back(std::move(finding));
    };
    for (const recorder::Adapter& adapter : recorder::all_adapters()) add_once(check_adapter(adapter));
    for (const Feature& feature : all_features()) add_once(check_feature(feature));
    return findings;
}

}  // namespace luge::cli
