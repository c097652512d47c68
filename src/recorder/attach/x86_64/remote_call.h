// Has a stopped thread call functions of its C library, and then go on as it was.
//
// A function returns to the library's code that ends a signal handler, and finds a signal frame there with
// the thread's registers. So the thread comes back by itself if Luge dies. Otherwise Luge steps in at that
// point, since the end of a handler would make the kernel forget how much of a sleep is left.
#pragma once

#include "recorder/attach/live_modules.h"
#include "recorder/attach/stopped_threads.h"
#include "recorder/ptrace/x86_64/thread_state.h"

namespace luge::recorder {

class RemoteCalls {
public:
    // What remote calls need of the C library, found before any thread is stopped. Throws an Error.
    struct Library {
        Library(const LiveProcess& process, const LiveModule& module);
        uint64_t handler_end = 0;
        int64_t errno_offset = 0;  // from the thread pointer
    };

    // The constructor and the methods throw an Obstacle. The text goes on the thread's stack.
    RemoteCalls(StoppedThreads& stopped, const ThreadState& thread, const LiveProcess& process,
                Library library, const std::string& text);
    // Calls the function with the text as its first argument. The other stopped threads are released at its
    // first system call.
    void call_with_text(uint64_t function, uint64_t second_argument, Deadline deadline);
    void finish();

private:
    StoppedThreads& stopped_;
    const ThreadState& thread_;
    const LiveProcess& process_;
    const uint64_t errno_address_;
    const int errno_;
    std::string vectors_;
    uint64_t text_ = 0;
    uint64_t frame_ = 0;
};

}  // namespace luge::recorder
