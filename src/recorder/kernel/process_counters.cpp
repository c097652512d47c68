#include "recorder/kernel/process_counters.h"

#include <fcntl.h>

#include <ctime>
#include <iterator>
#include <sstream>

#include "trace/arguments.h"

namespace luge::recorder {
namespace {

using trace::Nanos;

enum Counter : uint8_t { kResident, kCpuTime, kFaults, kRead, kWritten };
constexpr std::array kNames = {"resident bytes", "CPU seconds", "page faults", "bytes read", "bytes written"};

// A short run gets a few values too, and many processes take no larger a share of the recorder's time.
constexpr Nanos kShortestIntervalNs = 5'000'000;
constexpr Nanos kUsualIntervalNs = 50'000'000;
constexpr Nanos kIntervalForEachProcessNs = 2'000'000;

// The words of a file under /proc, after the program's name if it has that.
std::vector<std::string> words_of(int pid, const char* file) {
    std::string text(1024, '\0');
    text.resize(
        File(open(fmt::format("/proc/{}/{}", pid, file).c_str(), O_RDONLY | O_CLOEXEC)).read_at(0, text));
    std::istringstream words(text.substr(text.rfind(')') + 1));
    return {std::istream_iterator<std::string>(words), {}};
}

double number(const std::string& word) { return std::strtod(word.c_str(), nullptr); }

}  // namespace

ProcessCounters::Values ProcessCounters::values_of(int pid) {
    constexpr size_t kMinorFaults = 7, kMajorFaults = 9, kResidentPages = 21, kCharactersRead = 1,
                     kCharactersWritten = 3;
    Values values;
    if (const std::vector<std::string> status = words_of(pid, "stat"); status.size() > kResidentPages) {
        values[kFaults] = number(status[kMinorFaults]) + number(status[kMajorFaults]);
        // A process that has ended has no pages.
        if (const double pages = number(status[kResidentPages]); pages > 0)
            values[kResident] = pages * channel::kPageSize;
    }
    if (const std::vector<std::string> traffic = words_of(pid, "io"); traffic.size() > kCharactersWritten) {
        values[kRead] = number(traffic[kCharactersRead]);
        values[kWritten] = number(traffic[kCharactersWritten]);
    }
    clockid_t clock = 0;
    if (timespec used{}; clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0) {
        const int64_t microseconds = used.tv_sec * 1'000'000 + used.tv_nsec / 1000;
        values[kCpuTime] = static_cast<double>(microseconds) / 1e6;
    }
    return values;
}

void ProcessCounters::read_if_due(Nanos now) {
    if (now < std::max(next_reading_, kShortestIntervalNs)) return;
    const std::vector<const trace::Process*> running = processes_.running_here();
    for (const trace::Process* process : running) read(*process, now);
    for (auto entry = known_.begin(); entry != known_.end();) {
        if (entry->second.seen != now && entry->second.track) entry->second.track->end();
        entry = entry->second.seen != now ? known_.erase(entry) : std::next(entry);
    }
    next_reading_ = now + std::max(std::clamp(now / 4, kShortestIntervalNs, kUsualIntervalNs),
                                   static_cast<Nanos>(running.size()) * kIntervalForEachProcessNs);
}

void ProcessCounters::read(const trace::Process& process, Nanos now) {
    Known& known = known_[process.id];
    known.seen = now;
    const Values values = values_of(process.pid);
    for (size_t counter = 0; counter < kCounters; counter++) {
        const std::optional<double> value = values[counter];
        if (!value || std::exchange(known.values[counter], value) == value) continue;
        if (!known.track)
            known.track.emplace(context_, trace::Track{.process = process.id,
                                                       .type = trace::Track::Type::kCounters,
                                                       .name = "process"});
        const trace::NameId name = context_.functions.own_name({.kind = trace::Kind::kCounter,
                                                                .text = kNames[counter],
                                                                .role = trace::Role::kCounter,
                                                                .group = "process"});
        std::string arguments;
        trace::append_argument(arguments, {std::string(trace::kValueKey), *value});
        known.track->add_instant(name, arguments, now);
    }
}

void ProcessCounters::flush() {
    for (auto& [id, known] : known_)
        if (known.track) known.track->flush();
}

}  // namespace luge::recorder
