#include "recorder/attach/x86_64/open_wait.h"

#include <pthread.h>
#include <sys/syscall.h>

namespace luge::recorder {
namespace {

using channel::CallRole;
using trace::Argument;

// Where glibc keeps a thread's id, which a thread that joins it waits on. The block starts with its own
// address.
constexpr uint64_t kIdInThreadBlock = 0x2d0;

std::vector<Argument> lock_arguments(const Signature& call, uint64_t lock, int holder) {
    std::vector<Argument> arguments = {{call.parameters.at(0).key, trace::Address{lock}}};
    if (holder > 0) arguments.push_back({std::string(trace::kHolderKey), static_cast<uint64_t>(holder)});
    return arguments;
}

std::vector<Argument> futex_arguments(uint64_t word, const Signature* call, const LiveProcess& process) {
    const CallRole role = call != nullptr ? call->shape.role : CallRole::kPlain;
    if (role == CallRole::kWaitsForMutex || role == CallRole::kLocksMutex)
        return lock_arguments(*call, word, process.read<pthread_mutex_t>(word).__data.__owner);
    if (role == CallRole::kLocksForReading || role == CallRole::kLocksForWriting) {
        // It waits on either half of the lock's second word.
        const uint64_t lock = (word & ~uint64_t{7}) - sizeof(uint64_t);
        const auto state = process.read<pthread_rwlock_t>(lock).__data;
        constexpr unsigned kWriteLocked = 2;
        if ((state.__readers & kWriteLocked) != 0) return lock_arguments(*call, lock, state.__cur_writer);
    }
    if (role == CallRole::kTakesFromSemaphore || role == CallRole::kCallsByNumber)
        return lock_arguments(*call, word, 0);
    if (process.read<uint64_t>(word - kIdInThreadBlock) == word - kIdInThreadBlock)
        return {{std::string(trace::kThreadKey), uint64_t{process.read<uint32_t>(word)}}};
    return {};
}

}  // namespace

std::vector<Argument> arguments_of_wait(const ThreadState& thread, const Signature* call,
                                        const LiveProcess& process) {
    if (!thread.was_blocked()) return {};
    const uint64_t first = thread.registers.rdi;
    if (waits_on_futex(thread, call, process)) return futex_arguments(first, call, process);
    if (call == nullptr ||
        (call->shape.role != CallRole::kUsesDescriptor && call->shape.role != CallRole::kAccepts))
        return {};
    std::error_code ignored;
    const auto descriptor = static_cast<int>(first);
    return {{"fd", int64_t{descriptor}},
            {std::string(trace::kPathKey),
             std::filesystem::read_symlink(process.folder() / "fd" / std::to_string(descriptor), ignored)
                 .string()}};
}

bool waits_on_futex(const ThreadState& thread, const Signature* call, const LiveProcess& process) {
    const user_regs_struct registers = thread.resumed();
    if (!channel::may_wait_on_futex(thread.restart(), static_cast<long>(registers.rax))) return false;
    if (call == nullptr || call->shape.role != CallRole::kCallsByNumber) return true;
    // `syscall` makes any call, and after an earlier stop only the arguments tell which.
    return channel::is_futex_wait(registers.rsi) &&
           (thread.system_call() == SYS_futex ||
            process.read<uint32_t>(registers.rdi) == static_cast<uint32_t>(registers.rdx));
}

}  // namespace luge::recorder
