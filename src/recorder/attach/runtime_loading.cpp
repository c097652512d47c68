#include "recorder/attach/runtime_loading.h"

#include <dlfcn.h>

#include <algorithm>

#include "recorder/attach/safe_points.h"
#include "recorder/attach/x86_64/remote_call.h"
#include "recorder/modules/hook_choice.h"

namespace luge::recorder {
namespace {

bool has_file(const LiveProcess& process, const std::filesystem::path& file) {
    const std::filesystem::path real = std::filesystem::canonical(file);
    return std::ranges::any_of(process.regions(),
                               [&](const Region& region) { return region.path.ends_with(real.native()); });
}

const LiveModule& c_library_of(const LiveModules& modules) {
    if (const LiveModule* library = modules.find(kLibc)) return *library;
    throw Error("its C library cannot be read, and may have been replaced; restart it, or run luge as root");
}

class Loading {
public:
    // The constructor does all that takes time, before any thread is stopped.
    Loading(const LiveProcess& process, const LiveModules& modules, std::filesystem::path runtime)
        : process_(process),
          runtime_(std::move(runtime)),
          library_(process, c_library_of(modules)),
          open_(c_library_of(modules).address_of("dlopen")),
          clear_error_(c_library_of(modules).address_of("dlerror")),
          safe_points_(modules, c_library_of(modules)),
          regions_(process.regions()) {}

    // Returns false if the thread is at no safe point.
    bool try_in(int tid, Deadline deadline) const {
        StoppedThreads stopped(process_.pid());
        stopped.stop({&tid, 1});
        if (stopped.threads().empty()) return false;
        const ThreadState thread = ThreadState::of_stopped(tid, process_, regions_);
        if (thread.stack.empty() || !safe_points_.is_at_one(thread, process_, regions_)) return false;
        // Whoever has the loader's lock may be waiting for one that this thread holds. So the others wait
        // until this one has it, which is before its first system call.
        stopped.stop_all();
        if (safe_points_.loader_is_locked(process_, stopped.threads()))
            throw Obstacle("a thread was always in the loader");
        RemoteCalls calls(stopped, thread, process_, library_, runtime_);
        try {
            calls.call_with_text(open_, RTLD_NOW, deadline);
        } catch (const Obstacle&) {
            throw Error(
                "thread {} did not finish loading Luge's runtime in time, and goes on by itself when it has; "
                "try again",
                tid);
        }
        const bool is_loaded = has_file(process_, runtime_);
        // The second call frees the message of the first.
        for (int call = 0; call < (is_loaded ? 0 : 2); call++)
            calls.call_with_text(clear_error_, 0, deadline);
        calls.finish();
        if (is_loaded) return true;
        throw Error(
            "its loader refuses {}; see that its user may read that file, and that it has a descriptor to "
            "spare",
            runtime_.string());
    }

private:
    const LiveProcess& process_;
    const std::filesystem::path runtime_;
    const RemoteCalls::Library library_;
    const uint64_t open_;
    const uint64_t clear_error_;
    const SafePoints safe_points_;
    const std::vector<Region> regions_;
};

}  // namespace

void load_runtime(const LiveProcess& process, const std::filesystem::path& runtime,
                  const RetryPolicy& retry) {
    keep_trying(retry, [&] {
        const LiveModules modules(process);
        if (modules.find(kRuntime) != nullptr) return;
        if (!modules.are_whole())
            throw Obstacle("it is busy loading libraries; try again when it has started");
        const Loading loading(process, modules, runtime);
        const std::vector<int> threads = threads_to_borrow(process.pid());
        constexpr size_t kLeastAttempts = 32;
        for (size_t attempt = 0; !threads.empty() && attempt < std::max(threads.size(), kLeastAttempts);
             attempt++)
            if (loading.try_in(threads[attempt % threads.size()],
                               std::chrono::steady_clock::now() + retry.limit))
                return;
        throw Obstacle(
            "no thread was outside the C library, the allocator, the loader and signal handlers; try again, "
            "or start it with `luge record`");
    });
}

}  // namespace luge::recorder
