#include "recorder/attach/runtime_loading.h"

#include <dlfcn.h>

#include <algorithm>

#include "recorder/attach/safe_points.h"
#include "recorder/attach/x86_64/remote_call.h"
#include "recorder/hook_choice.h"

namespace luge::recorder {
namespace {

bool has_file(const LiveProcess& process, const std::filesystem::path& file) {
    const std::filesystem::path real = std::filesystem::canonical(file);
    return std::ranges::any_of(process.regions(),
                               [&](const Region& region) { return region.path.ends_with(real.native()); });
}

}  // namespace

void load_runtime(const LiveProcess& process, const std::filesystem::path& runtime,
                  std::chrono::nanoseconds limit) {
    keep_trying(limit, [&] {
        const LiveModules modules(process);
        if (modules.find(kRuntime) != nullptr) return;
        if (!modules.are_whole())
            throw Obstacle("it is busy loading libraries; try again when it has started");
        const LiveModule* c_library = modules.find(kLibc);
        if (c_library == nullptr)
            throw Error(
                "its C library cannot be read, and may have been replaced; restart it, or run luge as root");
        const RemoteCalls::Library library(process, *c_library);
        const uint64_t open = c_library->address_of("dlopen");
        const uint64_t clear_error = c_library->address_of("dlerror");
        const SafePoints safe_points(modules, *c_library);
        const std::vector<Region> regions = process.regions();
        const std::vector<int> threads = live_threads(process.pid());
        if (threads.empty()) throw Error("it has ended");

        constexpr size_t kLeastLooks = 32;
        for (size_t look = 0; look < std::max(threads.size(), kLeastLooks); look++) {
            const int tid = threads[look % threads.size()];
            StoppedThreads stopped(process.pid());
            stopped.stop({&tid, 1});
            if (stopped.threads().empty()) continue;
            const ThreadState thread = ThreadState::of_stopped(tid, process, regions);
            if (thread.stack.empty() || !safe_points.is_at_one(thread, regions)) continue;
            RemoteCalls calls(stopped, thread, process, library, runtime);
            const Deadline deadline = std::chrono::steady_clock::now() + limit;
            try {
                calls.call_with_text(open, RTLD_NOW, deadline);
            } catch (const Obstacle&) {
                throw Error(
                    "thread {} did not finish loading Luge's runtime in time, and goes on by itself when it "
                    "has; try again",
                    tid);
            }
            const bool is_loaded = has_file(process, runtime);
            // The second call frees the message of the first.
            for (int call = 0; call < (is_loaded ? 0 : 2); call++)
                calls.call_with_text(clear_error, 0, deadline);
            calls.finish();
            if (is_loaded) return;
            throw Error(
                "its loader refuses {}; see that its user may read that file, and that it has a descriptor "
                "to spare",
                runtime.string());
        }
        throw Obstacle(
            "no thread was outside the C library, the allocator, the loader and signal handlers; try again, "
            "or "
            "start it with `luge record`");
    });
}

}  // namespace luge::recorder
