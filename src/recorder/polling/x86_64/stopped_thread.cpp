#include "recorder/polling/x86_64/stopped_thread.h"

#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <cerrno>

#include "recorder/attach/x86_64/thread_state.h"

namespace luge::recorder {

StoppedThread::StoppedThread(int pid, int tid, int signal)
    : pid_(pid), tid_(tid), signal_(signal), is_alive_(ptrace(PTRACE_GETREGS, tid, 0, &registers_) == 0) {}

Disturbance StoppedThread::repair() const {
    if (!was_in_kernel()) return Disturbance::kNone;
    // `close` has let go of its descriptor even then.
    if (static_cast<long>(registers_.rax) == -EINTR && registers_.orig_rax != SYS_close) {
        restart_unless_handled(tid_, registers_);
        return Disturbance::kRestarted;
    }
    return Disturbance::kNone;
}

binary::FrameRegisters StoppedThread::frame() const { return ThreadState{.registers = registers_}.frame(); }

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
        // These only with MSG_WAITALL or a socket's timeout, which does not show from outside.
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

}  // namespace luge::recorder
