#include "recorder/launch/launch.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "channel/layout.h"
#include "recorder/launch/program_check.h"
#include "support/file.h"

namespace luge::recorder {
namespace {

// See runtime/environment.h for the other side.
std::vector<std::string> environment_for(const std::filesystem::path& runtime, const std::string& channel) {
    std::vector<std::string> entries;
    std::string users_preload;
    for (char** entry = environ; *entry != nullptr; entry++) {
        entries.emplace_back(*entry);
        if (entries.back().starts_with("LD_PRELOAD="))
            users_preload = entries.back().substr(entries.back().find('=') + 1);
    }
    if (runtime.empty()) return entries;
    entries.push_back(fmt::format("LD_PRELOAD={}:{}", runtime.string(), users_preload));
    entries.push_back(fmt::format("{}={}", channel::kChannelVariable, channel));
    return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    return pointers;
}

// A pipe's other end must see the end of the data when the program closes its own, and a lock must go with
// it. Luge's own descriptors are those that close on exec. A folder stays, since the trace's path may lead
// through it.
void let_go_of_inherited_files() {
    File null(open("/dev/null", O_RDWR | O_CLOEXEC));
    dup2(null.descriptor(), STDIN_FILENO);
    dup2(null.descriptor(), STDOUT_FILENO);
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", error)) {
        const int descriptor = std::stoi(entry.path().filename());
        if (descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0 && !entry.is_directory(error))
            close(descriptor);
    }
}

}  // namespace

std::filesystem::path library_folder() {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib";
}

std::filesystem::path find_runtime() {
    std::filesystem::path runtime = library_folder() / "libluge.so.1";
    if (access(runtime.c_str(), R_OK) != 0)
        throw Error("cannot read {}: {}; build or install Luge again", runtime.string(), errno_text());
    if (runtime.string().find_first_of(" :") == std::string::npos) return runtime;
    // LD_PRELOAD has no way to quote those characters. The descriptor stays open for as long as Luge runs.
    return fmt::format("/proc/{}/fd/{}", getpid(), open(runtime.c_str(), O_RDONLY | O_CLOEXEC));
}

void allow_many_files() {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

Launch::Launch() {
    // Keep Luge's files off the numbers of closed standard streams. The program finds them closed as before.
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
    relay_.emplace();
}

Launch::~Launch() {
    to_child_ = File();
    if (pid_ > 0 && !relay_thread_.joinable() && !wait_status()) waitpid(pid_, nullptr, 0);
}

int Launch::prepare(Target target, std::function<void()> on_end) {
    target_ = std::move(target);
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw Error("cannot make a socket pair: {}", errno_text());
    to_child_ = File(ends[0]);
    const File to_parent(ends[1]);
    pid_ = fork();
    if (pid_ < 0)
        throw Error("cannot start a process: {}; raise the limit on processes and threads", errno_text());
    if (pid_ > 0) {
        relay_->place_in_group(pid_);
        start_relay(std::move(on_end));
        return pid_;
    }

    to_child_ = File();
    std::string channel(PATH_MAX, '\0');
    const ssize_t size = TEMP_FAILURE_RETRY(read(to_parent.descriptor(), channel.data(), channel.size()));
    if (size <= 0) _exit(0);
    channel.resize(size);
    std::vector<std::string> environment = environment_for(target_.runtime, channel);
    const std::vector<char*> arguments = pointers_to(target_.command);
    const std::vector<char*> variables = pointers_to(environment);
    relay_->restore_in_child();
    execvpe(target_.program.c_str(), arguments.data(), variables.data());
    const int cause = errno;
    _exit(to_parent.write({reinterpret_cast<const char*>(&cause), sizeof cause}) ? 0
                                                                                 : CannotRun::kNotExecutable);
}

// The recorder can do without its other threads, so this one comes first.
void Launch::start_relay(std::function<void()> on_end) try {
    relay_thread_ = std::jthread([this, on_end = std::move(on_end)] {
        wait_status_ = relay_->relay_to(pid_);
        on_end();
    });
} catch (const std::system_error& error) {
    throw Error("cannot start a thread: {}; raise the limit on processes and threads", error.what());
}

void Launch::start(const std::filesystem::path& channel) {
    const File failure = std::move(to_child_);
    // The write fails if the child has been killed, which is then how the program has ended.
    std::ignore = failure.write(channel.native());
    if (int cause = 0; TEMP_FAILURE_RETRY(read(failure.descriptor(), &cause, sizeof cause)) > 0) {
        throw CannotRun(cause == ENOENT ? CannotRun::kNotFound : CannotRun::kNotExecutable,
                        fmt::format("cannot run {}: {}", target_.program.string(), errno_text(cause)));
    }
    let_go_of_inherited_files();
    allow_many_files();
}

std::optional<int> Launch::wait_status() const {
    const int status = wait_status_;
    return status >= 0 ? std::optional(status) : std::nullopt;
}

void Launch::wait() {
    if (relay_thread_.joinable()) relay_thread_.join();
    relay_.reset();
}

int end_like(int wait_status) {
    if (WIFEXITED(wait_status)) return WEXITSTATUS(wait_status);
    const int signal = WTERMSIG(wait_status);
    prctl(PR_SET_DUMPABLE, 0);  // Luge's core would replace the program's
    take_default_action(signal);
    return 128 + signal;
}

}  // namespace luge::recorder
