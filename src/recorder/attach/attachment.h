// Attaches a recorder to a running process, and detaches it. docs/attach.md tells the steps.
#pragma once

#include <chrono>
#include <optional>

#include "recorder/attach/live_modules.h"
#include "recorder/attach/x86_64/thread_state.h"
#include "recorder/recorder.h"

namespace luge::recorder {

class Attachment {
public:
    // Loads the runtime, which does nothing yet. These two throw an Error that names the cause and the
    // remedy.
    Attachment(int pid, bool ignores_seccomp);
    // The recorder must have begun with this process.
    void start(Recorder& recorder);
    // Puts the original code back.
    void stop();

    // For the process and those of its descendants that are left, once the recorder is gone: restores their
    // code and frees what Luge has mapped. Returns what could not be done, in words for people.
    std::vector<std::string> clean_up(const Summary& summary) const;

private:
    channel::Meeting agenda(channel::Errand errand) const;
    void prepare(const LiveModules& modules, Recorder& recorder);
    void report_open_calls(const LiveModules& modules, const ThreadState& thread, Recorder& recorder) const;
    void leave(int pid, std::span<const channel::Errand> errands, std::chrono::nanoseconds limit,
               bool has_fibers = false) const;

    const int pid_;
    const bool ignores_seccomp_;
    const std::filesystem::path runtime_;
    std::optional<LiveProcess> process_;
    std::filesystem::path channel_;
    bool is_restored_ = false;
    std::map<const LiveModule*, const LoadedModule*> planned_;
};

}  // namespace luge::recorder
