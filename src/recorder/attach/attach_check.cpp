#include "recorder/attach/attach_check.h"

#include <unistd.h>

#include "recorder/base/channel_file.h"
#include "recorder/base/process_status.h"
#include "support/error.h"

namespace luge::recorder {
namespace {

namespace fs = std::filesystem;

long status_number(int id, std::string_view name) {
    return std::strtol(status_field(id, name).c_str(), nullptr, 10);
}

std::string remedy_for_namespaces(int pid) {
    return fmt::format(
        "install Luge there, and run it inside, as with `nsenter -a -r -w -t {} luge record --pid {}`", pid,
        status_field(pid, "NSpid").substr(status_field(pid, "NSpid").find_last_of('\t') + 1));
}

void check_untraced(const LiveProcess& process) {
    if (const long tracer = status_number(process.pid(), "TracerPid"); tracer != 0)
        throw Error("it is already traced by process {} ({}); end that first", tracer,
                    status_field(static_cast<int>(tracer), "Name"));
    for (const Region& region : process.regions()) {
        const std::string name = fs::path(region.path).filename();
        if (!name.starts_with(kChannelPrefix) || !fs::exists(process.file_of(region))) continue;
        const auto recorder = static_cast<int>(std::strtol(&name[kChannelPrefix.size()], nullptr, 10));
        // The channel may be this Luge's own, in the child of a process that it was just attaching to.
        if (recorder != getpid() && !live_threads(recorder).empty())
            throw Error("it is already traced by Luge, in process {}; end that first", recorder);
    }
}

// The processor would take a return to an address that Luge has put on the stack for an attack.
void check_no_shadow_stack(int pid) {
    for (int tid : live_threads(pid)) {
        if (status_field(tid, "x86_Thread_features").find("shstk") != std::string::npos)
            throw Error(
                "it has a shadow stack, and the processor would end it for Luge's calls; start it without "
                "SHSTK in GLIBC_TUNABLES, or with `luge record`");
    }
}

}  // namespace

void check_attachable(const LiveProcess& process, bool ignores_seccomp) {
    const int pid = process.pid();
    if (const long leader = status_number(pid, "Tgid"); leader != pid)
        throw Error("it is a thread of process {0}; use --pid {0}", leader);
    if (pid == getpid()) throw Error("it is this luge itself; name another");
    std::error_code ignored;
    if (!fs::equivalent(process.folder() / "ns/pid", "/proc/self/ns/pid", ignored))
        throw Error("it is in another pid namespace, as in a container; {}", remedy_for_namespaces(pid));
    check_untraced(process);
    if (status_field(pid, "State").starts_with('T'))
        throw Error("it is stopped; continue it with `kill -CONT {}`", pid);
    check_no_shadow_stack(pid);
    if (!ignores_seccomp) check_unfiltered(pid);
}

// A container's filter does not count, since Luge runs under it too.
void check_unfiltered(int pid) {
    const long own_mode = status_number(getpid(), "Seccomp");
    const long own_filters = status_number(getpid(), "Seccomp_filters");
    for (int tid : live_threads(pid)) {
        const long mode = status_number(tid, "Seccomp");
        if (mode == 0 || (mode == own_mode && status_number(tid, "Seccomp_filters") <= own_filters)) continue;
        throw Error(
            "it has a seccomp filter, which may end it for Luge's system calls; add --ignore-seccomp if the "
            "filter allows those that docs/attach.md lists");
    }
}

void check_visible(const LiveProcess& process, const fs::path& file) {
    if (process.own_path(file) == file) return;
    process.expect_same_program();
    throw Error("it is in another mount namespace or root, where it cannot see {}; {}", file.string(),
                remedy_for_namespaces(process.pid()));
}

}  // namespace luge::recorder
