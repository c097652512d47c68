// Attaches a recorder to one running process, and detaches it. docs/attach.md tells the steps.
#pragma once

#include <optional>

#include "recorder/attach/hidden_contexts.h"
#include "recorder/attach/live_modules.h"
#include "recorder/ptrace/x86_64/thread_state.h"
#include "recorder/session/recorder.h"

namespace luge::recorder {

// All that can fail throws an Error that names the cause and the remedy.
class Attachment {
public:
    // Loads the runtime, which does nothing yet. It calls `meanwhile` whenever it has to wait.
    Attachment(int pid, bool ignores_seccomp, const std::function<void()>& meanwhile);

    // Starts planning the modules in the background. For this and for start(), the recorder must know of the
    // process.
    void plan(Recorder& recorder) const;
    // Patches the process, and returns the children that it had until then. Later ones inherit the probes.
    std::vector<int> start(Recorder& recorder);
    // Puts the original code back, if that can be done at once.
    void stop(Recorder& recorder);
    bool is_restored() const { return is_restored_; }
    bool hides_contexts() const { return hidden_.are_likely(); }

private:
    using Plans = std::map<const LiveModule*, const LoadedModule*>;

    Plans plan(const LiveModules& modules, Recorder& recorder) const;
    void prepare(const LiveModules& modules, const Plans& plans, Recorder& recorder) const;
    void report_open_calls(const LiveModules& modules, const Plans& plans, const ThreadState& thread,
                           Recorder& recorder) const;

    const int pid_;
    const bool ignores_seccomp_;
    const LiveProcess process_;
    std::filesystem::path channel_;
    HiddenContexts hidden_;
    bool is_restored_ = false;
};

// Lets that process's user open the recorder's channel.
void share_channel(const Recorder& recorder, int pid);
bool has_channel(int pid, const std::filesystem::path& channel);

struct Detaching {
    std::filesystem::path channel;
    bool ignores_seccomp = false;
    bool is_restored = false;
    bool has_fibers = false;
    bool hides_contexts = false;  // when Luge attached
};
// Once the recorder is gone: restores the code of a process that it has traced, and frees what Luge has
// mapped.
void detach(int pid, const Detaching& how);

}  // namespace luge::recorder
