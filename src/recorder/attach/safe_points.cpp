#include "recorder/attach/safe_points.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>

#include "recorder/modules/hook_choice.h"
#include "support/name_pattern.h"

namespace luge::recorder {
namespace {

constexpr uint64_t kStackForLoading = 48 << 10;

// Neither the allocator nor the loader waits in these system calls, or makes them without a function in
// between.
constexpr std::array kWaitingCalls = {SYS_read,
                                      SYS_write,
                                      SYS_readv,
                                      SYS_writev,
                                      SYS_pread64,
                                      SYS_pwrite64,
                                      SYS_poll,
                                      SYS_ppoll,
                                      SYS_select,
                                      SYS_pselect6,
                                      SYS_epoll_wait,
                                      SYS_epoll_pwait,
                                      SYS_epoll_pwait2,
                                      SYS_nanosleep,
                                      SYS_clock_nanosleep,
                                      SYS_restart_syscall,
                                      SYS_pause,
                                      SYS_rt_sigsuspend,
                                      SYS_rt_sigtimedwait,
                                      SYS_accept,
                                      SYS_accept4,
                                      SYS_connect,
                                      SYS_recvfrom,
                                      SYS_recvmsg,
                                      SYS_recvmmsg,
                                      SYS_sendto,
                                      SYS_sendmsg,
                                      SYS_wait4,
                                      SYS_waitid,
                                      SYS_io_uring_enter,
                                      SYS_flock,
                                      SYS_fcntl,
                                      SYS_openat,
                                      SYS_msgrcv,
                                      SYS_semop,
                                      SYS_semtimedop,
                                      SYS_msgsnd,
                                      SYS_mq_timedsend,
                                      SYS_mq_timedreceive,
                                      SYS_sendmmsg,
                                      SYS_sendfile,
                                      SYS_splice,
                                      SYS_copy_file_range,
                                      SYS_preadv,
                                      SYS_pwritev,
                                      SYS_preadv2,
                                      SYS_pwritev2,
                                      SYS_fsync,
                                      SYS_fdatasync,
                                      SYS_io_getevents,
                                      SYS_io_pgetevents,
                                      SYS_sched_yield};
// Since glibc 2.41, these functions make their system call through nameless helpers that check for
// cancellation.
constexpr std::array kCancellableFunctions = {
    "read",         "write",           "readv",   "writev",       "pread*",     "pwrite*", "poll",
    "ppoll",        "select",          "pselect", "epoll_*wait*", "*nanosleep", "pause",   "sigsuspend",
    "sigtimedwait", "accept",          "accept4", "connect",      "recv*",      "send*",   "wait4",
    "waitid",       "fcntl*",          "open",    "openat",       "msgrcv",     "msgsnd",  "mq_timed*",
    "splice",       "copy_file_range", "fsync",   "fdatasync"};
// A plain futex wait may be for one of the C library's own locks, so it counts as the program's only under
// these functions. The library's other waits use FUTEX_WAIT_BITSET.
constexpr std::array kWaitingFunctions = {"*pthread_mutex_*lock", "pthread_barrier_wait", "syscall"};
// These functions call the program while they hold a lock that `dlopen` needs.
constexpr std::array kLockingCallers = {"dl_iterate_phdr", "*fork"};
constexpr std::array kAllocatorFunctions = {"*alloc*", "*free*", "*memalign*", "je_*",
                                            "tc_*",    "mi_*",   "_Zn[aw]*",   "_Zd[al]*"};

std::vector<binary::Symbol> functions_named(std::vector<binary::Symbol> symbols,
                                            std::span<const char* const> globs) {
    std::erase_if(symbols, [&](const binary::Symbol& symbol) {
        return !symbol.is_function() || std::ranges::none_of(globs, [&](const char* glob) {
            return glob_matches(glob, std::string(symbol.name));
        });
    });
    return symbols;
}

bool lies_in(const std::vector<binary::Symbol>& functions, const LiveFrame& frame) {
    return std::ranges::any_of(functions, [&](const binary::Symbol& function) {
        return frame.address - function.address < function.size;
    });
}

}  // namespace

bool has_usual_thread_pointer(const ThreadState& thread, const LiveProcess& process) {
    const uint64_t pointer = thread.registers.fs_base;
    return pointer != 0 && process.read<uint64_t>(pointer) == pointer;
}

SafePoints::SafePoints(const LiveModules& modules, const LiveModule& c_library)
    : modules_(modules),
      c_library_(&c_library),
      loader_(modules.find(kLoader)),
      waiting_(functions_named(c_library.file.value().dynamic_symbols(), kWaitingFunctions)),
      cancellable_(functions_named(c_library.file.value().dynamic_symbols(), kCancellableFunctions)),
      locking_(functions_named(c_library.file.value().dynamic_symbols(), kLockingCallers)) {
    for (const LiveModule& module : modules.all())
        if (allocator_ == nullptr && module.address_of("malloc") != 0) allocator_ = &module;
    for (const binary::Symbol& symbol :
         loader_ != nullptr ? loader_->file.value().dynamic_symbols() : std::vector<binary::Symbol>())
        if (symbol.name == "_rtld_global") loaders_state_ = symbol;
    if (allocator_ == &modules.all().front())
        allocating_ = functions_named(allocator_->file.value().symbols(), kAllocatorFunctions);
}

bool SafePoints::is_at_one(const ThreadState& thread, const LiveProcess& process,
                           const std::vector<Region>& regions) const {
    const Region* stack = region_at(regions, thread.registers.rsp);
    if (!thread.has_room(process, regions, kStackForLoading) || !thread.is_on_own_stack(*stack)) return false;
    if (!has_usual_thread_pointer(thread, process)) return false;
    const std::vector<LiveFrame> frames = modules_.unwind(thread.frame(), thread.stack_copy());
    const auto outside =
        std::ranges::find_if(frames, [this](const LiveFrame& frame) { return frame.module != c_library_; });
    const bool is_in_call = (thread.is_in_detour && thread.was_blocked()) ||
                            std::ranges::count(kWaitingCalls, thread.system_call()) > 0;
    const bool is_users_wait =
        (thread.system_call() == SYS_futex && (thread.registers.rsi & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET) ||
        (outside != frames.begin() && lies_in(waiting_, outside[-1]));
    const bool sleeps = thread.was_blocked() && (is_in_call || is_users_wait);
    const bool holds_no_lock =
        outside == frames.begin() ||
        (is_in_call && (outside == frames.begin() + 1 || lies_in(cancellable_, outside[-1])));
    if (!sleeps && !(holds_no_lock && modules_.are_complete(frames))) return false;
    return std::ranges::none_of(frames, [&](const LiveFrame& frame) {
        if (frame.module == nullptr) return false;
        if (frame.module == loader_ || (frame.was_interrupted && &frame != &frames.front())) return true;
        if (frame.module == c_library_) return lies_in(locking_, frame);
        return frame.module == allocator_ && may_allocate(frame, sleeps && is_in_call);
    });
}

// The loader's locks are recursive mutexes, somewhere in `_rtld_global`.
bool SafePoints::loader_is_locked(const LiveProcess& process, const std::set<int>& threads) const {
    if (loader_ == nullptr) return false;
    const std::string state = process.read_bytes(loader_->bias + loaders_state_.address, loaders_state_.size);
    for (size_t offset = 0; offset + sizeof(pthread_mutex_t) <= state.size();
         offset += alignof(pthread_mutex_t)) {
        pthread_mutex_t mutex{};
        std::memcpy(&mutex, &state[offset], sizeof mutex);
        const auto& fields = mutex.__data;
        if (fields.__kind == PTHREAD_MUTEX_RECURSIVE && fields.__lock != 0 &&
            threads.contains(fields.__owner))
            return true;
    }
    return false;
}

// A library that has `malloc` is an allocator throughout. In a program only names can tell, and without them
// only a wait for the outside world is sure.
bool SafePoints::may_allocate(const LiveFrame& frame, bool awaits_world) const {
    if (frame.module != &modules_.all().front()) return true;
    return allocating_.empty() ? !awaits_world : lies_in(allocating_, frame);
}

}  // namespace luge::recorder
