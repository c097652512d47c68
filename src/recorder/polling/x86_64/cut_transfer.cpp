#include "recorder/polling/x86_64/cut_transfer.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include <climits>
#include <vector>

#include "recorder/polling/x86_64/time_limit.h"

namespace luge::recorder {
namespace {

constexpr uint64_t kMostPerCall = 0x7ffff000;  // MAX_RW_COUNT

class Descriptor {
public:
    Descriptor(int tid, uint64_t number) : tid_(tid), number_(static_cast<int>(number)) {
        stat(path("fd").c_str(), &status_);
    }

    bool is_file() const { return S_ISREG(status_.st_mode) || S_ISBLK(status_.st_mode); }
    bool is_socket() const { return S_ISSOCK(status_.st_mode); }
    // Such as /dev/zero and /dev/urandom, which never wait but heed signals.
    bool is_memory_device() const { return S_ISCHR(status_.st_mode) && major(status_.st_rdev) == MEM_MAJOR; }
    // Whether a write waits until all of it has been taken.
    bool takes_all() const {
        return is_memory_device() ||
               ((S_ISFIFO(status_.st_mode) || is_socket() || is_terminal()) && blocks());
    }

    bool blocks() const {
        const std::string text(ProcFile(path("fdinfo")).read());
        constexpr std::string_view kLabel = "flags:";
        const size_t place = text.find(kLabel);
        return place != std::string::npos &&
               (std::strtoul(text.c_str() + place + kLabel.size(), nullptr, 8) & O_NONBLOCK) == 0;
    }

    bool is_stream_socket() const {
        std::array<char, 64> name{};
        getxattr(path("fd").c_str(), "system.sockprotoname", name.data(), name.size() - 1);
        const std::string_view protocol = name.data();
        return protocol.starts_with("TCP") || protocol.starts_with("MPTCP") || protocol == "UNIX-STREAM";
    }

private:
    std::string path(std::string_view folder) const {
        return fmt::format("/proc/{}/{}/{}", tid_, folder, number_);
    }

    bool is_terminal() const {
        constexpr unsigned kUsbModem = 166, kUsbSerial = 188, kHypervisorConsole = 229, kPtyMajors = 8;
        const unsigned number = major(status_.st_rdev);
        return S_ISCHR(status_.st_mode) &&
               (number == TTY_MAJOR || number == TTYAUX_MAJOR ||
                number - UNIX98_PTY_SLAVE_MAJOR < kPtyMajors || number == kUsbModem || number == kUsbSerial ||
                number == kHypervisorConsole);
    }

    int tid_;
    int number_;
    struct stat status_ {};
};

msghdr message_at(int tid, uint64_t address) {
    msghdr message{};
    read_memory(tid, address, {reinterpret_cast<char*>(&message), sizeof message});
    return message;
}

// What the transfer has not reached. Its call still lacks the number, the descriptor and the flags.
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
    const msghdr message = message_at(tid, address);
    return rest_of_vectors(tid, reinterpret_cast<uint64_t>(message.msg_iov), message.msg_iovlen, done);
}

Remainder made_by(long number, uint64_t descriptor, Remainder rest, uint64_t flags = 0) {
    rest.call.number = number;
    rest.call.arguments[0] = descriptor;
    rest.call.arguments[3] = flags;
    return rest;
}

std::optional<Remainder> to_write(int tid, uint64_t number, const std::optional<Remainder>& rest,
                                  uint64_t flags) {
    if (!rest || (flags & MSG_DONTWAIT) != 0) return std::nullopt;
    const Descriptor descriptor(tid, number);
    if (!descriptor.takes_all()) return std::nullopt;
    if (!descriptor.is_socket()) return made_by(SYS_write, number, *rest);
    // A socket raises no SIGPIPE in a call that has sent something.
    return made_by(SYS_sendto, number, *rest, (flags & ~uint64_t{MSG_FASTOPEN}) | MSG_NOSIGNAL);
}

std::optional<Remainder> to_read(int tid, uint64_t number, const std::optional<Remainder>& rest) {
    if (!rest || !Descriptor(tid, number).is_memory_device()) return std::nullopt;
    return made_by(SYS_read, number, *rest);
}

bool waits_for_all(uint64_t flags) { return (flags & (MSG_WAITALL | MSG_DONTWAIT | MSG_OOB)) == MSG_WAITALL; }

std::optional<Remainder> to_receive(int tid, uint64_t number, const std::optional<Remainder>& rest,
                                    uint64_t flags) {
    if (!rest || !waits_for_all(flags) || (flags & MSG_PEEK) != 0) return std::nullopt;
    const Descriptor descriptor(tid, number);
    if (!descriptor.is_stream_socket() || !descriptor.blocks()) return std::nullopt;
    return made_by(SYS_recvfrom, number, *rest, flags);
}

// The kernel has moved the files' offsets on, so only the count changes.
std::optional<Remainder> with_less(SystemCall call, size_t count_argument, uint64_t done) {
    uint64_t& count = call.arguments.at(count_argument);
    count = std::min(count, kMostPerCall);
    if (done >= count) return std::nullopt;
    count -= done;
    return Remainder{call};
}

}  // namespace

std::optional<Remainder> remainder_of(int tid, const SystemCall& call, uint64_t done) {
    const auto [first, second, third, fourth, fifth, sixth] = call.arguments;
    switch (call.number) {
        case SYS_write:
            return to_write(tid, first, rest_of_buffer(second, third, done), 0);
        case SYS_sendto:
            return to_write(tid, first, rest_of_buffer(second, third, done), fourth);
        case SYS_pwritev2:
            if (static_cast<long>(fourth) != -1 || static_cast<int>(sixth) != 0) return std::nullopt;
            [[fallthrough]];
        case SYS_writev:
            return to_write(tid, first, rest_of_vectors(tid, second, third, done), 0);
        case SYS_sendmsg:
            return to_write(tid, first, rest_of_message(tid, second, done), third);
        case SYS_read:
        case SYS_pread64:
            return to_read(tid, first, rest_of_buffer(second, third, done));
        case SYS_readv:
        case SYS_preadv:
        case SYS_preadv2:
            return to_read(tid, first, rest_of_vectors(tid, second, third, done));
        case SYS_recvfrom:
            return to_receive(tid, first, rest_of_buffer(second, third, done), fourth);
        case SYS_recvmsg:
            if (!waits_for_all(third) || is_beyond_repair(tid, call)) return std::nullopt;
            return to_receive(tid, first, rest_of_message(tid, second, done), third);
        case SYS_getrandom: {
            std::optional<Remainder> rest = with_less(call, 1, done);
            if (rest) rest->call.arguments[0] += done;
            return rest;
        }
        case SYS_sendfile: {
            // Into a pipe, it moves only what fits.
            const Descriptor out(tid, first);
            const bool is_whole =
                out.is_file() || out.is_memory_device() || (out.is_socket() && out.blocks());
            return is_whole ? with_less(call, 3, done) : std::nullopt;
        }
        case SYS_copy_file_range:
            return with_less(call, 4, done);
        default:
            return std::nullopt;
    }
}

std::optional<Remainder> remainder_of_batch(int pid, const SystemCall& call, uint64_t done) {
    Remainder rest{call};
    auto& [first, second, third, fourth, fifth, sixth] = rest.call.arguments;
    switch (call.number) {
        case SYS_io_uring_enter:  // it returns the number of submissions
            if ((fourth & IORING_ENTER_GETEVENTS) == 0) return std::nullopt;
            second = 0;
            return rest;
        case SYS_io_getevents:
        case SYS_io_pgetevents:
            if (done == 0 || done >= second) return std::nullopt;
            second -= done;
            third -= done;
            fourth += done * sizeof(io_event);
            return rest;
        case SYS_recvmmsg: {
            if (done == 0 || done >= static_cast<uint32_t>(third) || (fourth & MSG_WAITFORONE) != 0)
                return std::nullopt;
            // The kernel has left the interruption on the socket, as an error for the next call.
            int error = 0;
            socklen_t size = sizeof error;
            getsockopt(borrow_socket(pid, first).descriptor(), SOL_SOCKET, SO_ERROR, &error, &size);
            second += done * sizeof(mmsghdr);
            third -= done;
            return rest;
        }
        default:
            return std::nullopt;
    }
}

bool peeks_at_more(const SystemCall& call, uint64_t done) {
    if (done == 0 || (call.number != SYS_recvfrom && call.number != SYS_recvmsg)) return false;
    const uint64_t flags = call.arguments[call.number == SYS_recvfrom ? 3 : 2];
    return waits_for_all(flags) && (flags & MSG_PEEK) != 0;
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
        // These only with MSG_WAITALL, or with a socket's timeout, which does not show from outside.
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

bool is_beyond_repair(int tid, const SystemCall& call) {
    const auto [first, second, third, fourth, fifth, sixth] = call.arguments;
    auto is_blocking = [&, number = first](uint64_t flags) {
        return (flags & MSG_DONTWAIT) == 0 && Descriptor(tid, number).blocks();
    };
    switch (call.number) {
        case SYS_io_uring_enter:  // it submits and waits, or waits for several
            return (fourth & IORING_ENTER_GETEVENTS) != 0 &&
                   static_cast<uint32_t>(third) > (static_cast<uint32_t>(second) > 0 ? 0 : 1);
        case SYS_io_getevents:
        case SYS_io_pgetevents:
            return second > 1;
        case SYS_recvmmsg:
            return static_cast<uint32_t>(third) > 1 && (fourth & MSG_WAITFORONE) == 0 && is_blocking(fourth);
        case SYS_sendmmsg:  // a resolver's few datagrams never wait
            return is_blocking(fourth) && Descriptor(tid, first).is_stream_socket();
        case SYS_recvfrom:
            return waits_for_all(fourth) && (fourth & MSG_PEEK) != 0;
        case SYS_recvmsg:  // a remainder would drop the descriptors that come with it
            return waits_for_all(third) &&
                   ((third & MSG_PEEK) != 0 || message_at(tid, second).msg_control != nullptr);
        default:
            return false;
    }
}

}  // namespace luge::recorder
