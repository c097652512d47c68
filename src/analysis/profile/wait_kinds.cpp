#include "analysis/profile/wait_kinds.h"

#include <map>

namespace luge::analysis {
namespace {

// Sampled frames have no Activity, so this also lists the calls that have one when they are timed.
std::map<std::string_view, KnownCall> known_calls() {
    std::map<std::string_view, KnownCall> calls;
    auto add = [&](WaitKind kind, std::initializer_list<std::string_view> names) {
        for (std::string_view name : names) calls[name].wait = kind;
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

    auto mark = [&](bool KnownCall::*fact, std::initializer_list<std::string_view> names) {
        for (std::string_view name : names) calls[name].*fact = true;
    };
    mark(&KnownCall::polls,
         {"poll", "ppoll", "select", "pselect", "epoll_wait", "epoll_pwait", "epoll_pwait2"});
    mark(&KnownCall::zero_is_timeout, {"poll", "ppoll", "select", "pselect"});
    mark(&KnownCall::sends,
         {"send", "sendto", "sendmsg", "sendmmsg", "sendfile", "write", "writev", "connect"});
    mark(&KnownCall::may_take_deadline, {"clock_nanosleep"});
    return calls;
}

// A symbol table has several names for one function: `poll`, `__poll`, `__GI___poll`, `poll@GLIBC_2.2.5`.
std::string_view public_name(std::string_view symbol) {
    symbol = symbol.substr(0, std::min(symbol.find('@'), symbol.find(".abi0")));
    for (std::string_view prefix : {"__GI_", "__libc_", "__new_", "__", "_"})
        if (symbol.starts_with(prefix)) symbol.remove_prefix(prefix.size());
    return symbol;
}

}  // namespace

KnownCall known_call(const trace::Name& name) {
    if (name.kind != trace::Kind::kLibrary && name.kind != trace::Kind::kSample) return {};
    static const std::map<std::string_view, KnownCall> known = known_calls();
    const auto found = known.find(public_name(name.text));
    return found != known.end() ? found->second : KnownCall();
}

std::optional<WaitKind> wait_kind(const trace::Name& name) {
    using trace::Activity;
    if (name.kind != trace::Kind::kLibrary && name.kind != trace::Kind::kSample) return std::nullopt;
    if (name.activity == Activity::kSleep) return WaitKind::kSleep;
    if (name.activity == Activity::kJoin) return WaitKind::kJoin;
    if (name.activity == Activity::kWait) return WaitKind::kThread;
    if (trace::awaits_thread(name.activity)) return WaitKind::kObstacle;
    return known_call(name).wait;
}

}  // namespace luge::analysis
