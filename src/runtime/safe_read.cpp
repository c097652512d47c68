#include "runtime/safe_read.h"

#include <sys/uio.h>

#include <cerrno>

#include "runtime/bytes.h"
#include "runtime/system.h"

namespace luge::runtime {

std::atomic<bool> is_sandboxed;

// The kernel reads the signal set before it rejects the operation.
bool is_readable(uintptr_t start, size_t size) {
    constexpr int kNoOperation = -1;
    for (uintptr_t page = start / kPageSize; size > 0 && page <= (start + size - 1) / kPageSize; page++)
        if (page == 0 || sys(SYS_rt_sigprocmask, kNoOperation, page * kPageSize, 0, 8) == -EFAULT)
            return false;
    return start + size >= start;
}

size_t read_safely(void* to, uintptr_t from, size_t size, bool may_vanish) {
    if (may_vanish && !is_sandboxed.load(std::memory_order_relaxed)) {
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
