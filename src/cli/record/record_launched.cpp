// `luge record -- PROGRAM`: runs it, and ends as it does.
#include <fmt/core.h>
#include <unistd.h>

#include <mutex>

#include "cli/messages.h"
#include "cli/record/descendants.h"
#include "cli/record/record_request.h"
#include "recorder/launch/launch.h"
#include "recorder/launch/program_check.h"
#include "support/name_pattern.h"
#include "support/units.h"

namespace luge::cli {
namespace {

// Wakes the recorder when the program ends, unless --duration has ended the recorder first.
class Bell {
public:
    void connect(const recorder::ChannelFile* channel) {
        const std::scoped_lock lock(mutex_);
        channel_ = channel;
    }
    void ring() {
        const std::scoped_lock lock(mutex_);
        if (channel_ != nullptr) channel_->ring();
    }

private:
    std::mutex mutex_;
    const recorder::ChannelFile* channel_ = nullptr;
};

}  // namespace

int record_launched(RecordRequest request, const std::vector<std::string>& command) {
    Bell bell;
    recorder::Launch launch;
    const recorder::FoundProgram program =
        recorder::find_traceable_program(command.front(), request.options.sample_period_ns.has_value());
    if (const char* tunables = getenv("GLIBC_TUNABLES");
        program.takes_runtime && tunables != nullptr && glob_matches("*hwcaps*[=,]SHSTK*", tunables))
        warn(
            "the program runs without the shadow stack that GLIBC_TUNABLES asks for, since probes rule it "
            "out");
    request.options.has_runtime = program.takes_runtime;
    const int pid = request.options.observed_pid =
        launch.prepare({.program = program.path,
                        .command = command,
                        .runtime = program.takes_runtime ? recorder::find_runtime() : ""},
                       [&bell] { bell.ring(); });
    request.options.selection.has_group_alias = launch.group_alias().program != 0;
    request.options.job = own_job_rank();
    request.prepare_folder({pid, getppid(), command});

    recorder::Summary summary;
    std::string outcome;
    {
        recorder::Recorder recorder(request.options);
        const std::unique_ptr<Bell, void (*)(Bell*)> connected(&bell,
                                                               [](Bell* own) { own->connect(nullptr); });
        bell.connect(&recorder.channel());
        recorder.channel().control().group_alias = launch.group_alias();
        if (!program.takes_runtime)
            recorder.add_gap(
                fmt::format("{} and what it starts were only sampled, since Luge cannot be loaded into it",
                            program.path.string()));
        launch.start(recorder.channel().path());
        recorder.begin(pid, command);
        const auto deadline = request.deadline();
        recorder.record_program([&]() -> std::optional<recorder::ProgramEnd> {
            if (const std::optional<int> status = launch.wait_status()) return recorder::ProgramEnd{status};
            if (std::chrono::steady_clock::now() < deadline) return std::nullopt;
            outcome =
                fmt::format("was traced for {}, and ran on untraced", format_duration(*request.duration));
            recorder.add_gap("the trace ends at --duration, and the program ran on", true);
            return recorder::ProgramEnd{.runs_on = true};
        });
        if (outcome.empty()) see_to_descendants(request, recorder, launch, deadline);
        summary = recorder.finish();
    }
    launch.wait();
    request.report(std::move(summary), outcome);
    return recorder::end_like(launch.wait_status().value_or(0));
}

}  // namespace luge::cli
