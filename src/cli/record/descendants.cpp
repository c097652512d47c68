#include "cli/record/descendants.h"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/messages.h"
#include "recorder/launch/background.h"
#include "support/error.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using Clock = std::chrono::steady_clock;

// How long descendants get to end along with the program, as many do when a pipe closes or the same signal
// arrives.
constexpr std::chrono::milliseconds kGrace(300);

std::string describe(const std::vector<int>& pids) {
    constexpr size_t kNamed = 4;
    if (pids.empty()) return "the program's descendants";
    return fmt::format(
        "{} {}{}", pids.size() == 1 ? "process" : "processes",
        fmt::join(std::span(pids).first(std::min(pids.size(), kNamed)), ", "),
        pids.size() > kNamed ? fmt::format(" and {} more", format_count(pids.size() - kNamed)) : "");
}

// SIGHUP does not count, since it says only that the terminal has gone.
bool is_asked_to_end() {
    return std::ranges::any_of(std::array{SIGINT, SIGTERM, SIGQUIT}, recorder::take_if_pending);
}

void go_to_background(const RecordRequest& request, recorder::Recorder& recorder, int wait_status) {
    const recorder::Summary summary = recorder.summary_so_far();
    const int background = recorder::continue_in_background(recorder);
    if (background == 0) return;
    request.report_program(summary);
    tell(fmt::format("still recording {} into {}, in the background; `kill {}` ends the recording",
                     describe(summary.running_pids), request.folder_of(summary), background));
    _exit(recorder::end_like(wait_status));
}

}  // namespace

void see_to_descendants(const RecordRequest& request, recorder::Recorder& recorder, recorder::Launch& launch,
                        Clock::time_point deadline) {
    using Descendants = RecordRequest::Descendants;
    const Clock::time_point end_of_grace = std::min(deadline, Clock::now() + kGrace);
    if (recorder.record_descendants([&] { return Clock::now() >= end_of_grace; })) return;
    // When the first process of a container ends, the kernel kills all others.
    const bool goes_on = request.descendants == Descendants::kWait ||
                         (request.descendants == Descendants::kBackground && getpid() != 1);
    if (goes_on && Clock::now() < deadline) {
        if (request.descendants == Descendants::kWait) launch.take_terminal_back();
        launch.wait();
        if (request.descendants == Descendants::kBackground) {
            try {
                go_to_background(request, recorder, launch.wait_status().value_or(0));
            } catch (const Error& error) {
                const std::string what = fmt::format(
                    "descendants ran on untraced, since Luge could not go on in the background: {}",
                    error.what());
                if (request.is_quiet) warn(what);
                return recorder.add_loss(what);
            }
        } else if (!request.is_quiet) {
            tell(fmt::format("waiting for {}; Ctrl-C ends the recording",
                             describe(recorder.summary_so_far().running_pids)));
        }
        if (recorder.record_descendants([&] { return Clock::now() >= deadline || is_asked_to_end(); }))
            return;
    }
    recorder.add_gap("the recording was ended while descendants of the program ran on", true);
}

}  // namespace luge::cli
