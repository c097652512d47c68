// Stops running threads with ptrace, each for just long enough to copy its registers and stack.
//
// Only one thread may use this class, and that thread is the tracer. If it ends, the kernel detaches the
// threads that are still held.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "recorder/ptrace/x86_64/stopped_thread.h"

namespace luge::recorder {

class BriefStops {
public:
    // Told once of the outcome of each request.
    class Client {
    public:
        // The thread stays stopped during this call.
        virtual void copy(const StoppedThread& thread) = 0;
        virtual void released(Disturbance disturbance) = 0;
        // The thread has ended, or runs another program under another id.
        virtual void lost() = 0;

    protected:
        ~Client() = default;
    };

    struct Request {
        int pid = 0;
        int tid = 0;
        bool is_on_cpu = false;
        bool is_own_child = false;  // then the wait status is for launch/ to collect
        Client* client = nullptr;
        LastSleep sleep;
    };

    explicit BriefStops(int first_pid) : first_pid_(first_pid) {}
    BriefStops(const BriefStops&) = delete;
    BriefStops& operator=(const BriefStops&) = delete;
    ~BriefStops();

    // Returns 0 or an errno. A thread that does not stop at once is left for `serve`.
    int request(const Request& request);
    // Deals with the held threads that have stopped or ended.
    void serve();
    bool is_waiting() const { return !held_.empty(); }
    // Serves until that time, or until none is left. Returns earlier if the threads take long to stop.
    void serve_until(int64_t time);
    // Serves for as long as any held thread can be expected to stop.
    void finish();

private:
    struct Held : Request {
        int64_t since = 0;
        int64_t next_check = 0;
    };

    bool serve_if_stopped(Held& held);
    bool is_lost(Held& held);
    void reap_while_seizing(const std::stop_token& stop);
    void forward_sigchld() const;

    const int first_pid_;
    std::mutex mutex_;  // for changes to the list, which the reaper reads
    std::vector<Held> held_;
    std::jthread reaper_;
};

}  // namespace luge::recorder
