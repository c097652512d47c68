#include "recorder/attach/safe_points.h"

#include <sys/syscall.h>

#include <algorithm>

#include "recorder/hook_choice.h"
#include "support/name_pattern.h"

namespace luge::recorder {
namespace {

constexpr uint64_t kStackForLoading = 48 << 10;

// Neither the allocator nor the loader waits in these, or makes them without a function in between.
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
                                      SYS_sched_yield};
// Of the C library's functions that wait on a futex, those that hold no lock of its own meanwhile.
constexpr std::array kWaitingFunctions = {
    "pthread_cond_*wait",    "sem_*wait", "pthread_*join*", "pthread_barrier_wait", "*pthread_mutex_*lock",
    "*pthread_rwlock_*lock", "syscall"};
// These call the program while they hold a lock that `dlopen` needs.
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

SafePoints::SafePoints(const LiveModules& modules, const LiveModule& c_library)
    : modules_(modules),
      c_library_(&c_library),
      loader_(modules.find(kLoader)),
      waiting_(functions_named(c_library.file.value().dynamic_symbols(), kWaitingFunctions)),
      locking_(functions_named(c_library.file.value().dynamic_symbols(), kLockingCallers)) {
    for (const LiveModule& module : modules.all())
        if (allocator_ == nullptr && module.address_of("malloc") != 0) allocator_ = &module;
    if (allocator_ == &modules.all().front())
        allocating_ = functions_named(allocator_->file.value().symbols(), kAllocatorFunctions);
}

bool SafePoints::is_at_one(const ThreadState& thread, const std::vector<Region>& regions) const {
    const Region* stack = region_at(regions, thread.registers.rsp);
    if (stack == nullptr || !thread.is_on_own_stack(*stack) ||
        (stack->path.empty() && thread.registers.rsp - stack->start < kStackForLoading))
        return false;
    const std::vector<LiveFrame> frames = modules_.unwind(thread.frame(), thread.stack_copy());
    const auto outside =
        std::ranges::find_if(frames, [this](const LiveFrame& frame) { return frame.module != c_library_; });
    const bool is_in_call = std::ranges::count(kWaitingCalls, thread.system_call()) > 0;
    const bool sleeps =
        thread.was_blocked() && (is_in_call || (outside != frames.begin() && lies_in(waiting_, outside[-1])));
    if (!sleeps && (!modules_.are_complete(frames) || outside - frames.begin() > (is_in_call ? 1 : 0)))
        return false;
    return std::ranges::none_of(frames, [&](const LiveFrame& frame) {
        if (frame.module == nullptr) return false;
        if (frame.module == loader_ || (frame.was_interrupted && &frame != &frames.front())) return true;
        if (frame.module == c_library_) return lies_in(locking_, frame);
        return frame.module == allocator_ && may_allocate(frame, sleeps && is_in_call);
    });
}

// A library that has `malloc` is an allocator throughout. In a program only names can tell, and without them
// only a wait for the outside world is sure.
bool SafePoints::may_allocate(const LiveFrame& frame, bool awaits_world) const {
    if (frame.module != &modules_.all().front()) return true;
    return allocating_.empty() ? !awaits_world : lies_in(allocating_, frame);
}

}  // namespace luge::recorder
