#include "analysis/profile/wait_kinds.h"

#include <map>

namespace luge::analysis {
namespace {

// Sampled frames have no Activity, so this also lists the calls that have one when they are timed.
std::map<std::string_view, WaitKind> known_waits() {
    std::map<std::string_view, WaitKind> kinds;
    auto add = [&](WaitKind kind, std::initializer_list<std::string_view> names) {
        for (std::string_view name : names) kinds[name] = kind;
    };
    add(WaitKind::kObstacle, {"pthread_mutex_lock", "pthread_mutex_timedlock", "pthread_mutex_clocklock",
                              "pthread_rwlock_rdlock", "pthread_rwlock_wrlock", "pthread_barrier_wait"});
    add(WaitKind::kSleep, {"sleep", "usleep", "nanosleep", "clock_nanosleep", "thrd_sleep"});
    add(WaitKind::kThread, {"pthread_cond_wait", "pthread_cond_timedwait", "pthread_cond_clockwait",
                            "sem_wait", "sem_timedwait", "sem_clockwait", "semop", "semtimedop", "syscall"});
    // Of the C library, where a stack ends early.
    add(WaitKind::kThread, {"futex_abstimed_wait_common", "futex_abstimed_wait_cancelable64"});
    add(WaitKind::kJoin, {"pthread_join", "pthread_clockjoin_ex", "wait", "waitpid", "wait4", "waitid"});
    add(WaitKind::kInput, {"poll", "ppoll", "select", "pselect", "recv", "recvfrom", "recvmsg", "recvmmsg",
                           "msgrcv", "mq_receive", "mq_timedreceive"});
    add(WaitKind::kRead, {"read", "readv"});
    add(WaitKind::kEvent, {"epoll_wait", "epoll_pwait", "epoll_pwait2", "accept", "accept4", "pause",
                           "sigsuspend", "sigwait", "sigwaitinfo", "sigtimedwait"});
    // These runtimes park the threads that they have no work for.
    add(WaitKind::kEvent, {"runtime.futex", "runtime.futexsleep", "runtime.usleep", "runtime.epollwait",
                           "runtime.netpoll", "runtime.sysmon", "gomp_barrier_wait_end"});
    return kinds;
}

// A symbol table has several names for one function: `poll`, `__poll`, `__GI___poll`, `poll@GLIBC_2.2.5`.
std::string_view public_name(std::string_view symbol) {
    symbol = symbol.substr(0, std::min(symbol.find('@'), symbol.find(".abi0")));
    for (std::string_view prefix : {"__GI_", "__libc_", "__new_", "__", "_"})
        if (symbol.starts_with(prefix)) symbol.remove_prefix(prefix.size());
    return symbol;
}

}  // namespace

std::optional<WaitKind> wait_kind(const trace::Name& name) {
    using trace::Activity;
    if (name.kind != trace::Kind::kLibrary && name.kind != trace::Kind::kSample) return std::nullopt;
    if (name.activity == Activity::kSleep) return WaitKind::kSleep;
    if (name.activity == Activity::kJoin) return WaitKind::kJoin;
    if (name.activity == Activity::kWait) return WaitKind::kThread;
    if (trace::awaits_thread(name.activity)) return WaitKind::kObstacle;
    static const std::map<std::string_view, WaitKind> known = known_waits();
    const auto found = known.find(public_name(name.text));
    return found != known.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace luge::analysis
