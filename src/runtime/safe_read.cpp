#include "runtime/safe_read.h"

#include <sys/uio.h>

#include <cerrno>

#include "runtime/bytes.h"
#include "runtime/system.h"

namespace luge::runtime {
namespace {

// Makes a system call that reads the page and has no effect. rt_sigprocmask reads the signal set before it
// rejects the operation, and a requeue of no waiters still reads the futex.
long have_kernel_read(uintptr_t page) {
    constexpr int kNoOperation = -1;
    const long result = sys(SYS_rt_sigprocmask, kNoOperation, page, 0, 8);
    return result != kRefused ? result : sys(SYS_futex, page, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, page, 0);
}

}  // namespace

bool can_tell_readable() { return have_kernel_read(kPageSize) != kRefused; }

bool is_readable(uintptr_t start, size_t size) {
    for (uintptr_t page = start / kPageSize; size > 0 && page <= (start + size - 1) / kPageSize; page++) {
        const long result = page != 0 ? have_kernel_read(page * kPageSize) : -EFAULT;
        if (result == -EFAULT || result == kRefused) return false;
    }
    return start + size >= start;
}

size_t read_safely(void* to, uintptr_t from, size_t size, bool may_vanish) {
    if (may_vanish) {
        const iovec local{to, size};
        const iovec remote{reinterpret_cast<void*>(from), size};
        const long copied = sys(SYS_process_vm_readv, sys(SYS_gettid), &local, 1, &remote, 1, 0);
        // Containers may forbid the call.
        if (copied >= 0 || copied == -EFAULT) return copied > 0 ? copied : 0;
    }
    if (!is_readable(from, size)) return 0;
    copy_bytes(to, reinterpret_cast<const void*>(from), size);
    return size;
}

}  // namespace luge::runtime
