// What the kernel tells of a process that need not be a child.
#pragma once

#include <optional>

#include "support/file.h"

namespace luge::recorder {

File open_pidfd(int pid);
// POLLIN once the process has ended, and POLLHUP too once it has been reaped.
int poll_events(const File& pidfd);

// The process's wait status. A pidfd gives it from Linux 6.15 on, once the process has been reaped, and /proc
// gives it while the process is a zombie.
std::optional<int> status_from_kernel(const File& pidfd);
std::optional<int> status_of_zombie(int pid);

// The kernel marks the thread that takes a fatal fault, even if it writes no core. Only the main thread's
// mark can still be read, until the process is reaped.
bool main_thread_faulted(int pid);
// False if the thread has ended, or is a kernel worker, such as those of io_uring.
bool runs_programs_code(int pid, int tid);
// False if there is no such process.
bool started_before_luge(int pid);
// Nothing if there is no such process.
std::optional<int64_t> start_in_unix_seconds(int pid);
// 0 if it is not known.
int parent_of(int pid);

}  // namespace luge::recorder
