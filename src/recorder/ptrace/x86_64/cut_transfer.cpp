#include "recorder/ptrace/x86_64/cut_transfer.h"

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <climits>
#include <vector>

#include "recorder/ptrace/x86_64/descriptor.h"

namespace luge::recorder {
namespace {

constexpr uint64_t kMostPerCall = 0x7ffff000;  // MAX_RW_COUNT

template <typename T>
T value_at(int tid, uint64_t address) {
    T value{};
    read_memory(tid, address, {reinterpret_cast<char*>(&value), sizeof value});
    return value;
}

// The part of a buffer that the transfer has not reached. The remainder's call still lacks the number, the
// descriptor and the flags.
std::optional<Remainder> rest_of_buffer(uint64_t address, uint64_t size, uint64_t done) {
    size = std::min(size, kMostPerCall);
    if (done >= size) return std::nullopt;
    return Remainder{.call = {.arguments = {0, address + done, size - done}}};
}

std::optional<Remainder> rest_of_vectors(int tid, uint64_t address, uint64_t count, uint64_t done) {
    if (count > IOV_MAX || done >= kMostPerCall) return std::nullopt;
    std::vector<iovec> vectors(count);
    read_memory(tid, address, {reinterpret_cast<char*>(vectors.data()), count * sizeof(iovec)});
    for (const iovec& vector : vectors) {
        address += sizeof vector;
        count--;
        if (auto rest = rest_of_buffer(reinterpret_cast<uint64_t>(vector.iov_base), vector.iov_len, done))
            return Remainder{rest->call, address, count};
        done -= vector.iov_len;
    }
    return std::nullopt;
}

std::optional<Remainder> rest_of_message(int tid, uint64_t address, uint64_t done) {
    const msghdr message = value_at<msghdr>(tid, address);
    return rest_of_vectors(tid, reinterpret_cast<uint64_t>(message.msg_iov), message.msg_iovlen, done);
}

Remainder made_by(long number, uint64_t descriptor, Remainder rest, uint64_t flags = 0) {
    rest.call.number = number;
    rest.call.arguments[0] = descriptor;
    rest.call.arguments[3] = flags;
    return rest;
}

// A call and the thread that has made it.
struct Caller {
    int pid, tid;
    const SystemCall& call;

    Descriptor descriptor(size_t argument = 0) const { return {pid, tid, call.arguments.at(argument)}; }
};

std::optional<Remainder> to_write(const Caller& caller, std::optional<Remainder> rest, uint64_t flags) {
    if (!rest || (flags & MSG_DONTWAIT) != 0) return std::nullopt;
    const Descriptor descriptor = caller.descriptor();
    const uint64_t number = caller.call.arguments[0];
    if (!descriptor.takes_all()) return std::nullopt;
    if (!descriptor.is_socket()) return made_by(SYS_write, number, *rest);
    rest->shares_limit = descriptor.is_tcp();
    // A socket raises no SIGPIPE in a call that has sent something.
    return made_by(SYS_sendto, number, *rest, (flags & ~uint64_t{MSG_FASTOPEN}) | MSG_NOSIGNAL);
}

bool waits_for_all(uint64_t flags) { return (flags & (MSG_WAITALL | MSG_DONTWAIT | MSG_OOB)) == MSG_WAITALL; }

// Only TCP waits for more in a peek. With SO_PEEK_OFF, the next one goes on where the last has ended.
bool peeks_from_start(const Descriptor& descriptor) {
    return descriptor.is_tcp() && descriptor.socket_option<int>(SO_PEEK_OFF).value_or(-1) < 0;
}

std::optional<Remainder> to_receive(const Caller& caller, std::optional<Remainder> rest, uint64_t flags,
                                    uint64_t done) {
    if (!rest || (flags & (MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE)) != 0) return std::nullopt;
    const Descriptor descriptor = caller.descriptor();
    if (!descriptor.is_stream_socket() || !descriptor.blocks()) return std::nullopt;
    const bool peeks = (flags & MSG_PEEK) != 0;
    const bool repeats = peeks && peeks_from_start(descriptor);
    if ((peeks && !descriptor.is_tcp()) || (repeats && waits_for_all(flags))) return std::nullopt;
    rest->shares_limit = true;
    if (!waits_for_all(flags)) {
        const std::optional<int> least = descriptor.socket_option<int>(SO_RCVLOWAT);
        if (least && static_cast<uint64_t>(*least) <= done) return std::nullopt;
        rest->question = repeats ? Topic::kPeeksLowWater : Topic::kLowWater;
        rest->is_precaution = !least;
    }
    return made_by(repeats ? caller.call.number : SYS_recvfrom, caller.call.arguments[0], *rest, flags);
}

std::optional<Remainder> to_receive_message(const Caller& caller, uint64_t done,
                                            const std::optional<Remainder::Control>& before) {
    const auto [first, address, flags, fourth, fifth, sixth] = caller.call.arguments;
    std::optional<Remainder> rest =
        to_receive(caller, rest_of_message(caller.tid, address, done), flags, done);
    if (!rest || (flags & MSG_PEEK) != 0) return rest;
    const bool is_tcp = caller.descriptor().is_tcp();
    std::optional<Remainder::Control> control = control_of(caller.tid, caller.call);
    const bool has_control = control && control->room != 0;
    // A Unix socket gives no control messages when it is interrupted, and TCP gives the same ones each time.
    if (!is_tcp && (has_control || (value_at<msghdr>(caller.tid, address).msg_flags & MSG_CTRUNC) != 0))
        return std::nullopt;
    // Without room, TLS leaves a record of another type for the next call, as it does after some data.
    if (!control || (has_control && value_at<cmsghdr>(caller.tid, control->address).cmsg_level == SOL_TLS))
        return rest;
    if (before && before->message == control->message && before->address == control->address)
        control = before;
    else if (!is_tcp)
        rest->call.arguments[3] |= MSG_PEEK;
    rest->call.number = SYS_recvmsg;
    rest->control = control;
    return rest;
}

// A read in non-canonical mode waits for VMIN bytes, and for each of them for VTIME.
std::optional<Remainder> to_read_terminal(const Descriptor& descriptor, Remainder rest, uint64_t done) {
    constexpr uint64_t kMostAwaited = 64;  // the size of the kernel's buffer for one read
    if (!descriptor.has_terminal_settings() || !descriptor.blocks()) return std::nullopt;
    rest.vector_count = 0;
    const std::optional<termios> settings = descriptor.terminal_settings();
    if (!settings) {
        rest.question = Topic::kTerminal;
        rest.is_precaution = true;
        return rest;
    }
    const uint64_t least = std::min<uint64_t>(settings->c_cc[VMIN], kMostAwaited);
    if (done >= least || (settings->c_lflag & ICANON) != 0) return std::nullopt;
    rest.call.arguments[2] = std::min(rest.call.arguments[2], least - done);
    rest.terminals_limit_ns = settings->c_cc[VTIME] * 100'000'000L;
    // Without VTIME, `poll` would wait for VMIN more.
    rest.is_pollable = rest.terminals_limit_ns != 0;
    return rest;
}

std::optional<Remainder> to_read(const Caller& caller, const std::optional<Remainder>& rest, uint64_t done) {
    if (!rest) return std::nullopt;
    const Descriptor descriptor = caller.descriptor();
    if (descriptor.is_socket()) return to_receive(caller, rest, 0, done);
    const Remainder read = made_by(SYS_read, caller.call.arguments[0], *rest);
    return descriptor.is_memory_device() ? read : to_read_terminal(descriptor, read, done);
}

// The kernel has moved the files' offsets on, so only the count changes.
std::optional<Remainder> with_less(SystemCall call, size_t count_argument, uint64_t done) {
    uint64_t& count = call.arguments.at(count_argument);
    count = std::min(count, kMostPerCall);
    if (done >= count) return std::nullopt;
    count -= done;
    return Remainder{call};
}

// `splice` moves what the pipe has, or has room for, and waits for no more.
std::optional<Remainder> to_splice(const Caller& caller, uint64_t done) {
    std::optional<Remainder> rest = with_less(caller.call, 4, done);
    if (!rest) return std::nullopt;
    const Descriptor out = caller.descriptor(2);
    if (out.is_pipe() ? !caller.descriptor().is_memory_device() : !out.is_file() && !out.takes_all())
        return std::nullopt;
    rest->call.arguments[5] |= SPLICE_F_NONBLOCK;
    if (out.is_socket() || out.is_terminal()) rest->question = Topic::kPipe;
    return rest;
}

std::optional<Remainder> rest_of_messages(SystemCall call, uint64_t done) {
    const uint64_t count = std::min<uint32_t>(call.arguments[2], IOV_MAX);
    if (done >= count) return std::nullopt;
    call.arguments[1] += done * sizeof(mmsghdr);
    call.arguments[2] = count - done;
    return Remainder{call};
}

// On a stream, the last message that counts may have gone only in part.
std::optional<Remainder> to_send_messages(const Caller& caller, uint64_t done) {
    const uint64_t last = caller.call.arguments[1] + (done - 1) * sizeof(mmsghdr);
    const uint64_t flags = caller.call.arguments[3];
    const uint64_t length = value_at<mmsghdr>(caller.tid, last).msg_len;
    const std::optional<Remainder> others = rest_of_messages(caller.call, done);
    std::optional<Remainder> rest = to_write(caller, rest_of_message(caller.tid, last, length), flags);
    if (!rest)
        return (flags & MSG_DONTWAIT) == 0 && others && caller.descriptor().blocks() ? others : std::nullopt;
    rest->shares_limit = false;
    rest->messages = {length, last + offsetof(mmsghdr, msg_len), last + sizeof(mmsghdr),
                      others ? others->call.arguments[2] : 0};
    return rest;
}

std::optional<Remainder> to_receive_messages(const Caller& caller, uint64_t done) {
    if ((caller.call.arguments[3] & (MSG_WAITFORONE | MSG_DONTWAIT)) != 0) return std::nullopt;
    std::optional<Remainder> rest = rest_of_messages(caller.call, done);
    if (!rest || !caller.descriptor().blocks()) return std::nullopt;
    if (const uint64_t left = caller.call.arguments[4]; left != 0) {
        const auto time = value_at<timespec>(caller.tid, left);
        if (time.tv_sec == 0 && time.tv_nsec == 0) return std::nullopt;
    }
    // Most kernels leave the interruption on the socket, as an error for the next call.
    rest->question = Topic::kError;
    return rest;
}

}  // namespace

std::optional<Remainder> remainder_of(int pid, int tid, const SystemCall& call, uint64_t done,
                                      const std::optional<Remainder::Control>& before) {
    const auto [first, second, third, fourth, fifth, sixth] = call.arguments;
    const Caller caller{pid, tid, call};
    switch (call.number) {
        case SYS_write:
            return to_write(caller, rest_of_buffer(second, third, done), 0);
        case SYS_sendto:
            return to_write(caller, rest_of_buffer(second, third, done), fourth);
        case SYS_pwritev2:
            if (static_cast<long>(fourth) != -1 || static_cast<int>(sixth) != 0) return std::nullopt;
            [[fallthrough]];
        case SYS_writev:
            return to_write(caller, rest_of_vectors(tid, second, third, done), 0);
        case SYS_sendmsg:
            return to_write(caller, rest_of_message(tid, second, done), third);
        case SYS_read:
        case SYS_pread64:
            return to_read(caller, rest_of_buffer(second, third, done), done);
        case SYS_readv:
        case SYS_preadv:
        case SYS_preadv2:
            if (call.number == SYS_preadv2 && static_cast<int>(sixth) != 0) return std::nullopt;
            return to_read(caller, rest_of_vectors(tid, second, third, done), done);
        case SYS_recvfrom:
            return to_receive(caller, rest_of_buffer(second, third, done), fourth, done);
        case SYS_recvmsg:
            return to_receive_message(caller, done, before);
        case SYS_sendmmsg:
            return to_send_messages(caller, done);
        case SYS_recvmmsg:
            return to_receive_messages(caller, done);
        case SYS_getrandom: {
            std::optional<Remainder> rest = with_less(call, 1, done);
            if (rest) rest->call.arguments[0] += done;
            return rest;
        }
        case SYS_getdents:
        case SYS_getdents64: {
            // The rest fails if the next entry does not fit, and moves nothing then.
            std::optional<Remainder> rest = rest_of_buffer(second, static_cast<uint32_t>(third), done);
            if (!rest) return std::nullopt;
            rest->is_precaution = true;
            return made_by(call.number, first, *rest);
        }
        case SYS_sendfile: {
            // Into a pipe, `sendfile` moves only what fits.
            const Descriptor out = caller.descriptor();
            const bool is_whole =
                out.is_file() || out.is_memory_device() || (out.is_socket() && out.blocks());
            return is_whole ? with_less(call, 3, done) : std::nullopt;
        }
        case SYS_copy_file_range:
            return with_less(call, 4, done);
        case SYS_splice:
            return to_splice(caller, done);
        case SYS_io_getevents:
        case SYS_io_pgetevents:
            if (done >= second) return std::nullopt;
            return Remainder{
                {call.number,
                 {first, second - done, third - done, fourth + done * sizeof(io_event), fifth, sixth}}};
        default:
            return std::nullopt;
    }
}

std::optional<Remainder::Control> control_of(int tid, const SystemCall& call) {
    if (call.number != SYS_recvmsg) return std::nullopt;
    const auto message = value_at<msghdr>(tid, call.arguments[1]);
    if (message.msg_control == nullptr) return std::nullopt;
    return Remainder::Control{call.arguments[1], reinterpret_cast<uint64_t>(message.msg_control),
                              message.msg_controllen};
}

std::optional<Remainder> remainder_of_ring_wait(const SystemCall& call) {
    if (call.number != SYS_io_uring_enter || (call.arguments[3] & IORING_ENTER_GETEVENTS) == 0)
        return std::nullopt;
    Remainder rest{call};
    rest.call.arguments[1] = 0;  // its result is the number of submissions, which are all made
    return rest;
}

bool peeks_at_more(int pid, int tid, const SystemCall& call, uint64_t done) {
    if (call.number != SYS_recvfrom && call.number != SYS_recvmsg) return false;
    const auto [first, second, third, fourth, fifth, sixth] = call.arguments;
    const uint64_t flags = call.number == SYS_recvfrom ? fourth : third;
    if (!waits_for_all(flags) || (flags & MSG_PEEK) == 0 || !peeks_from_start({pid, tid, first}))
        return false;
    return call.number == SYS_recvfrom ? done < third : rest_of_message(tid, second, done).has_value();
}

bool is_fragile(const SystemCall& call) {
    switch (call.number) {
        case SYS_epoll_wait:
        case SYS_epoll_pwait:
        case SYS_epoll_pwait2:
        case SYS_rt_sigtimedwait:
        case SYS_semop:
        case SYS_semtimedop:
        case SYS_io_getevents:
        case SYS_io_uring_enter:
        case SYS_write:
        case SYS_writev:
        case SYS_sendto:
        case SYS_sendmsg:
        case SYS_sendmmsg:
        case SYS_sendfile:
        // The calls below are fragile only with MSG_WAITALL, or with a socket's timeout, which does not show
        // from outside.
        case SYS_recvfrom:
        case SYS_recvmsg:
        case SYS_recvmmsg:
        case SYS_accept:
        case SYS_accept4:
        case SYS_connect:
            return true;
        default:
            return false;
    }
}

bool is_beyond_repair(int pid, int tid, const SystemCall& call) {
    const auto [first, second, third, fourth, fifth, sixth] = call.arguments;
    switch (call.number) {
        case SYS_io_uring_enter:  // it submits and waits, or waits for several
            return (fourth & IORING_ENTER_GETEVENTS) != 0 &&
                   static_cast<uint32_t>(third) > (static_cast<uint32_t>(second) > 0 ? 0 : 1);
        case SYS_recvmsg: {  // the room for control messages is lost, unless it was read just before the stop
            if ((third & (MSG_DONTWAIT | MSG_PEEK)) != 0 || !control_of(tid, call)) return false;
            const Descriptor socket(pid, tid, first);
            return socket.is_stream_socket() && !socket.is_tcp() &&
                   (waits_for_all(third) || socket.socket_option<int>(SO_RCVLOWAT) > 1);
        }
        case SYS_read:
        case SYS_readv:
        case SYS_write:
        case SYS_writev: {
            const Descriptor descriptor(pid, tid, first);
            return descriptor.is_unknown_device() && descriptor.blocks();
        }
        default:
            return false;
    }
}

}  // namespace luge::recorder
