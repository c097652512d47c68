#include "recorder/kernel/event_choice.h"

#include <algorithm>
#include <filesystem>

#include "recorder/kernel/perf_rings.h"
#include "support/error.h"

namespace luge::recorder {
namespace {

// Each takes samples of its own, and a descriptor for every core.
constexpr size_t kMostEvents = 16;

bool is_software(const EventEncoding& encoding, std::initializer_list<uint64_t> configs) {
    return encoding.type == PERF_TYPE_SOFTWARE && std::ranges::count(configs, encoding.config) > 0;
}

// So it would count nothing in user mode alone.
bool occurs_only_in_kernel(const EventEncoding& encoding) {
    return encoding.type == PERF_TYPE_TRACEPOINT || !encoding.in_user_mode ||
           is_software(encoding, {PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_COUNT_SW_CPU_MIGRATIONS,
                                  PERF_COUNT_SW_CGROUP_SWITCHES});
}

// Returns errno, or 0 if this thread may have samples of it.
int try_event(const PerfEvent& event) {
    perf_event_attr attributes = sample_attributes({.starts_at_exec = true}, 1'000'000, false);
    event.apply_to(attributes);
    return open_event(attributes, 0, -1) ? 0 : errno;
}

bool has_processor_counters() {
    std::error_code ignored;
    return std::ranges::any_of(std::array{"cpu", "cpu_core"}, [&](const char* unit) {
        return std::filesystem::exists(std::filesystem::path("/sys/bus/event_source/devices") / unit,
                                       ignored);
    });
}

void check(PerfEvent& event) {
    if (const int cause =
            try_event({.encoding = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY}}))
        throw Error("--events cannot be recorded: {}", refusal(cause).what());
    int cause = try_event(event);
    if ((cause == EACCES || cause == EPERM) && event.encoding.in_kernel) {
        if (occurs_only_in_kernel(event.encoding))
            throw Error(
                "the event '{}' occurs in the kernel, which this user may not observe; that takes "
                "CAP_PERFMON, or "
                "kernel.perf_event_paranoid at 1 or less",
                event.name);
        event.encoding.in_kernel = false;
        if (cause = try_event(event); cause == 0) event.name += ":u";
    }
    if (cause == 0) return;
    if (event.needs_counter() && !has_processor_counters())
        throw Error(
            "the event '{}' needs the processor's counters, and this machine has none, as is usual for a "
            "virtual "
            "one; software events such as page-faults, context-switches and task-clock work anywhere",
            event.name);
    throw Error(
        "this machine cannot sample the event '{}' for a thread ({}); `perf list` shows those that it has",
        event.name, errno_text(cause));
}

std::vector<std::string> split_names(const std::vector<std::string>& lists) {
    std::vector<std::string> names;
    for (std::string_view list : lists) {
        constexpr std::string_view kSeparators = ", \t\r\n";
        if (list.find_first_not_of(kSeparators) == std::string_view::npos)
            throw UsageError("--events needs a list of names, as in cycles,instructions,page-faults");
        while (!list.empty()) {
            const size_t end = std::min(list.find_first_of(kSeparators), list.size());
            if (end > 0) names.emplace_back(list.substr(0, end));
            list.remove_prefix(std::min(end + 1, list.size()));
        }
    }
    return names;
}

}  // namespace

bool PerfEvent::is_reported_singly() const {
    return !needs_counter() && !is_software(encoding, {PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_TASK_CLOCK});
}

bool PerfEvent::needs_counter() const {
    return encoding.type != PERF_TYPE_SOFTWARE && encoding.type != PERF_TYPE_TRACEPOINT;
}

void PerfEvent::apply_to(perf_event_attr& attributes) const {
    attributes.type = encoding.type;
    attributes.config = encoding.config;
    attributes.config1 = encoding.config1;
    attributes.config2 = encoding.config2;
    attributes.exclude_user = !encoding.in_user_mode;
    attributes.exclude_kernel = !encoding.in_kernel;
}

std::vector<PerfEvent> choose_events(const std::vector<std::string>& lists) {
    std::vector<PerfEvent> events;
    for (const std::string& name : split_names(lists)) {
        PerfEvent event{name, encode_event(name)};
        check(event);
        if (std::ranges::count(events, event.encoding, &PerfEvent::encoding) > 0) continue;
        if (events.size() == kMostEvents)
            throw UsageError("--events takes at most {} events: record the others in a second run",
                             kMostEvents);
        events.push_back(std::move(event));
    }
    return events;
}

}  // namespace luge::recorder
