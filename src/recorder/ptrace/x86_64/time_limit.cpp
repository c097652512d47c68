#include "recorder/ptrace/x86_64/time_limit.h"

#include <linux/io_uring.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "recorder/ptrace/x86_64/descriptor.h"

namespace luge::recorder {
namespace {

// Programs pass the largest number to mean no limit.
std::optional<TimeLimit> with_time(timespec time, TimeLimit limit) {
    constexpr time_t kYears = 1 << 30;
    if (time.tv_sec < 0 || time.tv_sec > kYears) return std::nullopt;
    limit.ns = time.tv_sec * 1'000'000'000 + time.tv_nsec;
    return limit.ns > 0 ? std::optional(limit) : std::nullopt;
}

std::optional<TimeLimit> in_argument(int tid, const SystemCall& call, size_t argument) {
    const uint64_t value = call.arguments.at(argument);
    timespec time{};
    if (takes_milliseconds(call.number))
        time = {static_cast<int>(value) / 1000, static_cast<int>(value) % 1000 * 1'000'000L};
    else if (value != 0)
        read_memory(tid, value, {reinterpret_cast<char*>(&time), sizeof time});
    return with_time(time, {.argument = argument});
}

// Newer flags give the limit other meanings, or keep it elsewhere.
std::optional<TimeLimit> of_ring(int tid, const SystemCall& call) {
    constexpr uint32_t kAbsoluteOrRegistered = 1 << 5 | 1 << 6;
    if ((call.arguments[3] & (IORING_ENTER_EXT_ARG | kAbsoluteOrRegistered)) != IORING_ENTER_EXT_ARG)
        return std::nullopt;
    std::array<uint64_t, 3> block{};
    static_assert(sizeof block == sizeof(io_uring_getevents_arg));
    timespec time{};
    read_memory(tid, call.arguments[4], {reinterpret_cast<char*>(block.data()), sizeof block});
    read_memory(tid, block.back(), {reinterpret_cast<char*>(&time), sizeof time});
    return with_time(time, {.argument = 4, .block = block});
}

std::optional<TimeLimit> of_socket(int pid, int tid, const SystemCall& call, int error) {
    const short events = events_awaited_by(call.number);
    const timeval time = Descriptor(pid, tid, call.arguments[0])
                             .socket_option<timeval>(events == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO)
                             .value_or(timeval());
    return with_time({time.tv_sec, time.tv_usec * 1000}, {.events = events, .error = error});
}

}  // namespace

bool takes_milliseconds(long call) { return call == SYS_epoll_wait || call == SYS_epoll_pwait; }

std::optional<TimeLimit> time_limit_of(int pid, int tid, const SystemCall& call) {
    switch (call.number) {
        case SYS_rt_sigtimedwait:
            return in_argument(tid, call, 2);
        case SYS_epoll_wait:
        case SYS_epoll_pwait:
        case SYS_epoll_pwait2:
        case SYS_semtimedop:
            return in_argument(tid, call, 3);
        case SYS_io_getevents:
        case SYS_io_pgetevents:
            return in_argument(tid, call, 4);
        case SYS_io_uring_enter:
            return of_ring(tid, call);
        case SYS_connect:
            return of_socket(pid, tid, call, EINPROGRESS);
        default:
            return events_awaited_by(call.number) != 0 ? of_socket(pid, tid, call, EAGAIN) : std::nullopt;
    }
}

short events_awaited_by(long call) {
    switch (call) {
        case SYS_read:
        case SYS_readv:
        case SYS_recvfrom:
        case SYS_recvmsg:
        case SYS_recvmmsg:
        case SYS_accept:
        case SYS_accept4:
            return POLLIN;
        case SYS_write:
        case SYS_writev:
        case SYS_sendto:
        case SYS_sendmsg:
        case SYS_sendmmsg:
        case SYS_sendfile:
        case SYS_connect:
            return POLLOUT;
        default:
            return 0;
    }
}

}  // namespace luge::recorder
