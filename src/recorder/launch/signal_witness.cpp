#include "recorder/launch/signal_witness.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>

#include "recorder/launch/program_group.h"
#include "support/error.h"

namespace luge::recorder {
namespace {

constexpr int kPollIntervalMs = 20;
constexpr timeval kLongestAnswer{.tv_sec = 2};

struct Request {
    int signal = 0;      // to take if it is pending, with an answer; or 0
    int polled_pid = 0;  // the process to wake Luge with from now on, or 0
};

bool is_stopped(int pid) {
    std::string status;
    std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), status, '\0');
    const size_t state = status.rfind(')') + 2;
    return state >= status.size() || status[state] == 'T' || status[state] == 't';
}

[[noreturn]] void be_witness(int socket, int luge, bool has_bridge) {
    prctl(PR_SET_NAME, "signal-witness");  // or `killall luge` would look like a signal for the group
    dup2(socket, 0);
    close_range(1, ~0U, 0);
    for (int polled = 0;;) {
        pollfd requests{.fd = 0, .events = POLLIN};
        if (poll(&requests, 1, polled != 0 ? kPollIntervalMs : -1) == 0) {
            // A SIGCONT that Luge has to pass on is lost to it if it comes just before Luge stops itself.
            if (!is_stopped(polled) || (has_bridge && is_pending(SIGCONT))) kill(luge, SIGCONT);
            continue;
        }
        Request request;
        if (read(0, &request, sizeof request) != sizeof request) _exit(0);
        polled = request.polled_pid;
        if (request.signal == 0) continue;
        const bool got = take_if_pending(request.signal);
        send(0, &got, sizeof got, MSG_NOSIGNAL);
    }
}

bool ask(const File& socket, Request request) {
    return send(socket.descriptor(), &request, sizeof request, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

}  // namespace

SignalWitness::SignalWitness(bool wants_bridge) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw Error("cannot make a socket: {}", errno_text());
    socket_ = File(ends[0]);
    File other_end(ends[1]);
    setsockopt(socket_.descriptor(), SOL_SOCKET, SO_RCVTIMEO, &kLongestAnswer, sizeof kLongestAnswer);
    const int luge = getpid();
    pid_ = child_ = fork();
    if (child_ < 0)
        throw Error("cannot start a process: {}; raise the limit on processes and threads", errno_text());
    if (child_ != 0) {
        other_end = File();
        while (wants_bridge && recv(socket_.descriptor(), &pid_, sizeof pid_, 0) < 0 &&
               (errno == EAGAIN || errno == EINTR))
            continue;
        return;
    }
    socket_ = {};
    if (!wants_bridge) be_witness(other_end.descriptor(), luge, false);
    const int forked = fork();
    if (forked == 0) be_witness(other_end.descriptor(), luge, true);
    if (forked > 0) setpgid(0, 0);
    const int witness = forked > 0 ? forked : getpid();
    send(other_end.descriptor(), &witness, sizeof witness, MSG_NOSIGNAL);
    if (forked > 0) be_bridge(luge, witness);
    be_witness(other_end.descriptor(), luge, false);
}

bool SignalWitness::was_bridge_killed() const {
    if (bridge() == 0) return false;
    if (childs_status_) return WIFSIGNALED(*childs_status_);
    siginfo_t info{};
    return waitid(P_PID, child_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_code == CLD_KILLED;
}

void SignalWitness::end() {
    if (childs_status_) return;
    shutdown(socket_.descriptor(), SHUT_RDWR);
    kill(child_, bridge() == 0 ? SIGKILL : SIGCONT);
    if (bridge() != 0) kill(pid_, SIGCONT);
    int status = 0;
    while (waitpid(child_, &status, WUNTRACED) > 0 && WIFSTOPPED(status)) kill(child_, SIGCONT);
    childs_status_ = status;
}

bool SignalWitness::got(int signal) const {
    bool answer = false;
    while (recv(socket_.descriptor(), &answer, sizeof answer, MSG_DONTWAIT) > 0)
        continue;  // answers to requests that timed out
    return ask(socket_, {.signal = signal}) &&
           TEMP_FAILURE_RETRY(recv(socket_.descriptor(), &answer, sizeof answer, 0)) > 0 && answer;
}

void SignalWitness::wake_with(int program) const { ask(socket_, {.polled_pid = program}); }

bool take_if_pending(int signal) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, signal);
    const timespec at_once{};
    return sigtimedwait(&wanted, nullptr, &at_once) == signal;
}

bool is_pending(int signal) {
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, signal) == 1;
}

}  // namespace luge::recorder
