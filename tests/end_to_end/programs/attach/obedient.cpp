// Does what each line of its input says, and answers "ok" or "wrong".
#include <execinfo.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <future>
#include <iostream>
#include <string>
#include <thread>

namespace {

volatile int ticks, short_traces;
int least_frames;

void on_tick(int) {
    void* frames[64];
    if (backtrace(frames, 64) < least_frames) short_traces = short_traces + 1;
    ticks = ticks + 1;
}

}  // namespace

extern "C" {

[[gnu::noipa]] int leaf(int x) { return x + 1; }
[[gnu::noipa]] int slow() { return usleep(20000) + 1; }
[[gnu::noipa]] int thrower(int x) { return x > 0 ? throw x : 0; }
[[gnu::noipa]] int in_child() { return 5; }

// Signals land in the probes, and their handlers must still see the whole stack.
[[gnu::noipa]] bool take_backtraces() {
    void* frames[64];
    least_frames = backtrace(frames, 64);
    signal(SIGALRM, on_tick);
    itimerval timer{{0, 200}, {0, 200}};
    setitimer(ITIMER_REAL, &timer, nullptr);
    for (ticks = 0; ticks < 500;) leaf(0);
    timer = {};
    setitimer(ITIMER_REAL, &timer, nullptr);
    return short_traces == 0;
}

[[gnu::noipa]] bool obey(const std::string& order) {
    if (order == "calls") {
        int sum = 0;
        for (int call = 0; call < 100000; call++) sum = leaf(sum);
        return sum == 100000;
    }
    if (order == "slow") return slow() == 1;
    if (order == "backtraces") return take_backtraces();
    if (order == "system") return system("exit 4") == 4 << 8;
    if (order == "fork") {
        int status = 0;
        if (fork() == 0) _exit(in_child());
        return wait(&status) > 0 && status == 5 << 8;
    }
    if (order == "daemon") {
        const int child = fork();
        if (child == 0) _exit(prctl(PR_SET_PDEATHSIG, SIGKILL) + in_child() + pause());
        std::cout << child << ' ';
        return child > 0;
    }
    if (order == "handler") {
        signal(SIGUSR1, [](int) { std::cout << "ok" << std::endl, std::cin.get(); });
        return raise(SIGUSR1) == 0;
    }
    if (order == "seccomp in a thread") {
        std::promise<bool> done;
        std::future<bool> result = done.get_future();
        std::thread([done = std::move(done)]() mutable {
            done.set_value(obey("seccomp")), pause();
        }).detach();
        return result.get();
    }
    if (order == "seccomp") {
        sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
        const sock_fprog filter{1, &allow};
        return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
               prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
    }
    try {
        return thrower(7) == 7;
    } catch (int thrown) {
        return thrown == 7;
    }
}
}

int main() {
    std::cout << "ready" << std::endl;
    for (std::string order; std::getline(std::cin, order);)
        std::cout << (obey(order) ? "ok" : "wrong") << std::endl;
}
