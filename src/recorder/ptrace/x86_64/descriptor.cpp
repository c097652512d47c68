#include "recorder/ptrace/x86_64/descriptor.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "recorder/base/process_status.h"
#include "recorder/ptrace/task_files.h"

namespace luge::recorder {
namespace {

bool is_pseudoterminal(dev_t device) {
    constexpr unsigned kMajors = 8;
    return major(device) - UNIX98_PTY_SLAVE_MAJOR < kMajors;
}

}  // namespace

Descriptor::Descriptor(int pid, int tid, uint64_t number)
    : pid_(pid), tid_(tid), number_(static_cast<int>(number)) {
    stat(path("fd").c_str(), &status_);
}

std::string Descriptor::path(std::string_view folder) const {
    return fmt::format("/proc/{}/{}/{}", tid_, folder, number_);
}

std::string Descriptor::protocol() const {
    std::array<char, 64> name{};
    if (is_socket()) getxattr(path("fd").c_str(), "system.sockprotoname", name.data(), name.size() - 1);
    return name.data();
}

bool Descriptor::is_tcp() const {
    const std::string name = protocol();
    return name.starts_with("TCP") || name.starts_with("MPTCP");
}

bool Descriptor::is_terminal() const {
    constexpr unsigned kUsbModem = 166, kUsbSerial = 188, kHypervisorConsole = 229;
    const unsigned number = major(status_.st_rdev);
    return S_ISCHR(status_.st_mode) &&
           (number == TTY_MAJOR || number == TTYAUX_MAJOR || is_pseudoterminal(status_.st_rdev) ||
            number == kUsbModem || number == kUsbSerial || number == kHypervisorConsole);
}

bool Descriptor::has_terminal_settings() const {
    return is_terminal() && status_.st_rdev != makedev(TTYAUX_MAJOR, 2);
}

bool Descriptor::is_memory_device() const {
    constexpr unsigned kKernelLog = 11;  // gives one record at a time, and waits for the next
    return S_ISCHR(status_.st_mode) && major(status_.st_rdev) == MEM_MAJOR &&
           minor(status_.st_rdev) != kKernelLog;
}

bool Descriptor::is_unknown_device() const {
    // Tunnels, FUSE and input devices move whole messages, so a signal cannot cut one.
    constexpr unsigned kTunnel = 200, kFuse = 229;
    const dev_t device = status_.st_rdev;
    return S_ISCHR(status_.st_mode) && !is_terminal() && major(device) != MEM_MAJOR &&
           major(device) != INPUT_MAJOR && device != makedev(MISC_MAJOR, kTunnel) &&
           device != makedev(MISC_MAJOR, kFuse);
}

bool Descriptor::blocks() const {
    const std::string text(ProcFile(path("fdinfo")).read());
    constexpr std::string_view kLabel = "flags:";
    const size_t position = text.find(kLabel);
    return position != std::string::npos &&
           (std::strtoul(text.c_str() + position + kLabel.size(), nullptr, 8) & O_NONBLOCK) == 0;
}

bool Descriptor::takes_all() const {
    return is_memory_device() || ((is_pipe() || is_socket() || is_terminal()) && blocks());
}

// Copies the descriptor into Luge. Only for sockets and terminals, since closing any other file could flush
// it. Docker refuses the call by default.
File Descriptor::borrow() const {
    return File(static_cast<int>(syscall(SYS_pidfd_getfd, open_pidfd(pid_).descriptor(), number_, 0)));
}

bool Descriptor::read_option(int name, void* value, unsigned size) const {
    return is_socket() && getsockopt(borrow().descriptor(), SOL_SOCKET, name, value, &size) == 0;
}

std::optional<termios> Descriptor::terminal_settings() const {
    if (!has_terminal_settings()) return std::nullopt;
    File file = borrow();
    // To open a serial port would change its control lines.
    if (!file && is_pseudoterminal(status_.st_rdev))
        file = File(open(path("fd").c_str(), O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
    termios settings{};
    return tcgetattr(file.descriptor(), &settings) == 0 ? std::optional(settings) : std::nullopt;
}

}  // namespace luge::recorder
