#include "trace/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "support/ascii.h"
#include "support/error.h"

namespace luge::trace {
namespace {

constexpr std::array<std::string_view, kKnownKinds> kKindNames = {
    "function", "library", "phase", "custom", "typed", "sched", "counter",
    "mpi",      "openmp",  "gpu",   "python", "luge",  "sample"};
constexpr std::array<std::string_view, 9> kHowNames = {"unknown", "running", "return", "exit", "quick_exit",
                                                       "_exit",   "abort",   "signal", "exec"};

}  // namespace

std::string_view kind_name(Kind kind) {
    const auto index = static_cast<size_t>(kind);
    return index < kKindNames.size() ? kKindNames[index] : "unknown";
}

KindSet parse_kinds(std::string_view list) {
    KindSet kinds;
    for (size_t start = 0; start <= list.size();) {
        std::string_view word = list.substr(start, list.find(',', start) - start);
        start += word.size() + 1;
        word.remove_prefix(std::min(word.find_first_not_of(' '), word.size()));
        word = word.substr(0, word.find_last_not_of(' ') + 1);
        if (const auto* found = std::ranges::find(kKindNames, lower_case(word)); found != kKindNames.end()) {
            kinds.set(found - kKindNames.begin());
        } else if (lower_case(word) == "all") {
            kinds.set();
        } else if (lower_case(word) != "none") {
            throw UsageError("'{}' is not a kind of event: choose from {}, all and none", word,
                             fmt::join(kKindNames, ", "));
        }
    }
    return kinds;
}

std::string_view role_name(Role role) {
    constexpr std::array<std::string_view, 5> kRoleNames = {"call", "instant", "counter", "flow",
                                                            "annotation"};
    const auto index = static_cast<size_t>(role);
    return index < kRoleNames.size() ? kRoleNames[index] : "unknown";
}

std::string_view sort_of(const Name& name) {
    if (name.kind != Kind::kPhase || name.role == Role::kCall) return kind_name(name.kind);
    return name.role == Role::kInstant ? "mark" : role_name(name.role);
}

std::string_view type_name(Track::Type type) {
    constexpr std::array<std::string_view, 6> kTypeNames = {"thread",  "queue",    "ranges",
                                                            "off-cpu", "counters", "samples"};
    const auto index = static_cast<size_t>(type);
    return index < kTypeNames.size() ? kTypeNames[index] : "unknown";
}

std::string marked_text(const Name& name) {
    return name.kind == Kind::kSample ? name.text + " [sample]" : name.text;
}

std::string_view outcome_name(Outcome outcome) {
    if (outcome == Outcome::kReturned) return "returned";
    return outcome == Outcome::kUnwound ? "unwound" : "unfinished";
}

std::string_view how_name(ProcessEnd::How how) {
    const auto index = static_cast<size_t>(how);
    return kHowNames[index < kHowNames.size() ? index : 0];
}

std::string signal_name(int signal) {
    const char* name = sigabbrev_np(signal);
    return name ? fmt::format("SIG{}", name) : fmt::format("SIG{}", signal);
}

std::string describe_end(const ProcessEnd& end) {
    using How = ProcessEnd::How;
    const std::string code = end.code ? std::to_string(*end.code) : "";
    const std::string thread = end.tid ? fmt::format(" in thread {}", *end.tid) : "";
    switch (end.how) {
        case How::kRunning:
            return "was still running";
        case How::kReturn:
            return end.code ? fmt::format("returned {} from main", code) : "returned from main";
        case How::kExit:
            // Without a thread, no call was seen: the program ran untraced, and only its status is known.
            if (!end.tid && end.code) return "exited with status " + code;
            [[fallthrough]];
        case How::kQuickExit:
        case How::kImmediateExit:
            return fmt::format("called {}({}){}", how_name(end.how), code, thread);
        case How::kAbort:
            return "called abort()" + thread;
        case How::kExec:
            return "was replaced through exec";
        default:
            if (end.signal) return "was killed by " + signal_name(*end.signal) + thread;
            return end.code ? "ended with status " + code : "has no recorded end";
    }
}

void KilledProcesses::add_if_killed(const Process& process) {
    if (process.end.signal.value_or(SIGPIPE) == SIGPIPE) return;
    count_ += 1 + process.merged;
    if (first_.size() == kNamed) return;
    const std::string path = process.command.empty() ? "a program" : process.command[0];
    first_.push_back(fmt::format(
        "{}{} (process {}) was killed by {}", process.rank ? fmt::format("rank {}: ", *process.rank) : "",
        path.substr(path.rfind('/') + 1), process.pid, signal_name(*process.end.signal)));
}

std::string KilledProcesses::text() const {
    return fmt::format(
        "{}{}", fmt::join(first_, "; "),
        count_ > first_.size() ? fmt::format("; `luge info` lists {} more", count_ - first_.size()) : "");
}

}  // namespace luge::trace
