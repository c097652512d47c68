#include "analysis/why/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/why/evidence.h"
#include "analysis/why/standard_library.h"
#include "support/name_pattern.h"
#include "support/text.h"
#include "support/units.h"
#include "trace/arguments.h"
#include "trace/python_names.h"

namespace luge::analysis {
namespace {

using Type = Cause::Type;
using SpentIn = Cause::SpentIn;

constexpr size_t kNameWidth = 60;
constexpr size_t kFramesShown = 3;
constexpr Nanos kLeastFactor = 5;  // a second factor is named if it has one part in this many

std::string text_of(std::span<const trace::Argument> arguments, std::string_view key) {
    const trace::Argument* found = trace::find_argument(arguments, key);
    return found != nullptr ? trace::value_text(*found) : "";
}

std::string calls_text(double calls) {
    return calls >= 10 || calls == std::round(calls) ? format_count(std::llround(calls))
                                                     : fmt::format("{:.2g}", calls);
}

// Describes one cause. Without a group, it leaves out the details, as gist_of() needs.
class Words {
public:
    Words(const Evidence& evidence, NameId own_name, const Cause& cause, const CauseGroup* group)
        : evidence_(evidence),
          trace_(evidence.trace),
          own_name_(own_name),
          cause_(cause),
          group_(group),
          subject_(name(cause_.subject.value_or(own_name_))),
          arguments_(trace::read_arguments(cause_.longest.arguments)) {}

    std::string describe(bool is_timed) const {
        return (is_timed ? "" : "in a counted call, or several in a row: ") + main_cause() + source() +
               second_factors();
    }

private:
    std::string main_cause() const {
        switch (cause_.type) {
            case Type::kLock:
            case Type::kWait:
                return fmt::format("waited {}{}{}{}", awaited(), times(), callers_text(), holder());
            case Type::kInputOutput:
                return input_output();
            case Type::kSleep:
                return fmt::format("slept in {}({}){}{}", subject_, detail(requested()), times(),
                                   called_from());
            case Type::kBlocked:
                return fmt::format("blocked in {}{}, by a page fault or a system call that is not traced",
                                   subject_, called_from());
            case Type::kOtherCode:
                return fmt::format("ran {}{}, which typical calls do not", subject_, callers_text());
            case Type::kMoreCalls:
                return fmt::format("made more calls: {} of {}{}; typically {}", detail(number_of_calls()),
                                   cause_.stands_for_loop ? detail(subject_) : subject_, callers_text(),
                                   detail((cause_.knows_typical_calls ? "" : "at most ") +
                                          calls_text(cause_.typical_calls)));
            case Type::kMoreWork:
                return fmt::format("ran longer in {}{}", code(), called_from());
            case Type::kPreempted:
                return "preempted: ready to run, but off the CPU";
            case Type::kLuge:
                return cause_.spent_in == SpentIn::kSampling ? "delayed by Luge itself, which took a sample"
                       : cause_.spent_in == SpentIn::kProbes
                           ? "delayed by Luge itself, in timing and counting calls"
                           : "delayed by Luge itself, waiting for the recorder or for probes to be placed";
            default:
                return cause_.spent_in == SpentIn::kUnknown
                           ? "unexplained: no call or wait stands out"
                           : fmt::format("unexplained: the time passed in {}{}", code(), called_from());
        }
    }

    // An estimate rests on a few chosen calls, and so has one digit.
    std::string number_of_calls() const {
        const auto calls = static_cast<double>(cause_.calls);
        if (!cause_.is_estimated || calls < 1) return calls_text(calls);
        const double unit = std::pow(10, std::floor(std::log10(calls)));
        return "about " + calls_text(std::round(calls / unit) * unit);
    }

    std::string code() const {
        if (cause_.spent_in == SpentIn::kKernel) return "the kernel, for " + subject_;
        const NameId subject = cause_.subject.value_or(own_name_);
        if (is_standard(trace_, subject) || trace_.names[subject].kind == trace::Kind::kLibrary)
            return subject_;
        // Whether own code can be told from callees depends on the number of samples, so the gist omits it.
        return subject_ + detail(cause_.spent_in == SpentIn::kOwnCode ? "'s own code" : " or what it calls");
    }

    std::string second_factors() const {
        if (group_ == nullptr) return "";
        auto factor = [&](Type type, std::string_view words, Nanos time_ns) {
            return cause_.type != type && kLeastFactor * time_ns >= group_->median_extra_ns
                       ? fmt::format("; {} {}", words, format_duration(time_ns))
                       : "";
        };
        return factor(Type::kPreempted,
                      cause_.holder ? "the waiter also lost the CPU for" : "also preempted for",
                      cause_.preempted_ns) +
               factor(Type::kLuge, "Luge itself added", cause_.luge_ns);
    }

    // The source location of the cause's innermost Python function, if it has one.
    std::string source() const {
        std::string location = cause_.subject ? trace::python_location(trace_.names[*cause_.subject]) : "";
        for (auto caller = cause_.callers.rbegin(); caller != cause_.callers.rend() && location.empty();
             ++caller)
            location = trace::python_location(trace_.names[*caller]);
        return location.empty() ? "" : fmt::format(" [{}]", printable(location));
    }

    std::string detail(const std::string& text) const { return group_ != nullptr ? text : ""; }

    std::string name(NameId id) const {
        return shorten_name(printable(bare_name(trace_.names[id].text)), kNameWidth);
    }

    // Names the innermost frames of a path. Untimed frames are seen only by chance, so they do not count
    // against the limit for the timed ones.
    std::string path_text(std::span<const NameId> path) const {
        std::vector<std::string> names;
        size_t certain = 0;
        size_t by_chance = 0;
        for (auto id = path.rbegin(); id != path.rend() && certain < kFramesShown; ++id) {
            const bool is_certain = evidence_.is_always_timed(*id);
            certain += is_certain;
            if (is_certain || (group_ != nullptr && ++by_chance < kFramesShown))
                names.insert(names.begin(), name(*id));
        }
        return fmt::to_string(fmt::join(names, " > "));
    }

    std::string callers_text(std::string_view word = " in") const {
        std::vector<NameId> callers = cause_.callers;
        std::erase_if(callers, [&](NameId id) { return is_standard(trace_, id); });
        const std::string path = path_text(callers);
        return path.empty() ? "" : fmt::format("{} {}", word, path);
    }
    std::string called_from() const { return callers_text(", called from"); }

    std::string times() const {
        return cause_.calls > 1 ? detail(fmt::format(" {} times", format_count(cause_.calls))) : "";
    }

    std::string requested() const {
        const trace::Argument* found = trace::find_argument(arguments_, trace::kRequestedKey);
        return found != nullptr ? format_duration(trace::value_number(found->value)) : "";
    }

    // An address or a port differs from call to call.
    std::string object() const {
        std::string text = object_text(cause_);
        if (group_ != nullptr || text.starts_with('/')) return text;
        const bool is_address =
            cause_.type != Type::kInputOutput && text_of(arguments_, trace::kObjectNameKey).empty();
        return is_address ? "" : text.substr(0, text.rfind(':'));
    }

    std::string awaited() const {
        const bool has_object =
            trace::awaits_thread(trace_.names[cause_.subject.value_or(own_name_)].activity) &&
            !arguments_.empty();
        return has_object ? fmt::format("for {} {}", arguments_[0].key, object()) : "in " + subject_;
    }

    std::string holder() const {
        if (!cause_.holder) return "";
        const Holder& holder = *cause_.holder;
        if (holder.handovers > 0)
            return fmt::format(", which changed hands {} times meanwhile",
                               detail(format_count(holder.handovers)));
        const bool is_join =
            trace_.names[cause_.subject.value_or(own_name_)].activity == trace::Activity::kJoin;
        std::string text = fmt::format(", {} thread {}",
                                       cause_.type == Type::kLock ? "held by"
                                       : is_join                  ? "for"
                                                                  : "ended by",
                                       detail(thread_text(trace_, holder.stretch.track)));
        if (group_ != nullptr && group_->holders.size() > 1)
            text += fmt::format(" or {}", format_count(group_->holders.size() - 1, "other"));
        if (holder.was_only_preempted) return text + ", which was preempted";
        const std::string path = holders_path(holder);
        if (!path.empty())
            text += fmt::format(" {}in {}", cause_.type == Type::kLock ? "" : "after its time ", path);
        if (holder.calls > 1 && !path.empty())
            text += detail(fmt::format(" ({})", format_count(holder.calls, "call")));
        if (kLeastFactor * holder.preempted_ns >= holder.stretch.to - holder.stretch.from)
            text += detail(", which was also preempted for " + format_duration(holder.preempted_ns));
        else if (holder.is_in_doubt)
            text += detail(", which may have been preempted");
        return text;
    }

    std::string holders_path(const Holder& holder) const {
        const std::vector<NameId> folded = without_standard(trace_, holder.path);
        // What the two threads have in common says nothing.
        std::span<const NameId> path = folded;
        const auto shared = std::ranges::find(path, own_name_);
        if (shared != path.end() && shared + 1 != path.end()) path = {shared + 1, path.end()};
        // Samples show a demoted function at the end of the path in any long wait, so it tells causes apart.
        const auto certain = std::find_if(path.rbegin(), path.rend(),
                                          [&](NameId id) { return evidence_.is_always_timed(id); });
        const auto tail = certain.base();
        const bool has_tail =
            group_ == nullptr && tail != path.end() && trace_.names[*tail].kind == trace::Kind::kFunction;
        return path_text(path) + (has_tail ? " > " + name(*tail) : "");
    }

    std::string input_output() const {
        std::vector<std::string> values;
        if (const std::string text = object(); !text.empty()) values.push_back(fmt::format("\"{}\"", text));
        const std::optional<uint64_t> bytes =
            group_ != nullptr ? bytes_moved(cause_.longest.arguments) : std::nullopt;
        if (bytes) values.push_back(format_size(*bytes));
        std::string text =
            fmt::format("{} {}({}){}{}", detail(cause_.was_blocked ? "blocked in" : "did I/O in"), subject_,
                        fmt::join(values, ", "), times(), called_from());
        if (bytes && cause_.typical_bytes && cause_.typical_bytes != bytes)
            text += "; typically " + format_size(*cause_.typical_bytes);
        return text;
    }

    const Evidence& evidence_;
    const trace::Trace& trace_;
    const NameId own_name_;
    const Cause& cause_;
    const CauseGroup* const group_;
    const std::string subject_;
    const std::vector<trace::Argument> arguments_;
};

}  // namespace

std::string_view cause_name(Type type) {
    switch (type) {
        case Type::kLock:
            return "lock";
        case Type::kWait:
            return "wait";
        case Type::kInputOutput:
            return "io";
        case Type::kSleep:
            return "sleep";
        case Type::kBlocked:
            return "blocked";
        case Type::kOtherCode:
            return "other_code";
        case Type::kMoreCalls:
            return "more_calls";
        case Type::kMoreWork:
            return "more_work";
        case Type::kPreempted:
            return "preempted";
        case Type::kLuge:
            return "luge";
        case Type::kUnexplained:
            break;
    }
    return "unexplained";
}

std::string describe_group(const Evidence& evidence, NameId own_name, const CauseGroup& group,
                           bool with_range) {
    std::string text = Words(evidence, own_name, group.cause, &group).describe(group.example.is_timed());
    if (!with_range) return text;
    const std::string least = format_duration(group.least_extra_ns);
    const std::string most = format_duration(group.most_extra_ns);
    return fmt::format("{} ({} extra)", text, least == most ? most : least + " to " + most);
}

std::string gist_of(const Evidence& evidence, NameId own_name, const Cause& cause, bool is_timed) {
    return Words(evidence, own_name, cause, nullptr).describe(is_timed);
}

std::string thread_text(const trace::Trace& trace, trace::TrackId id) {
    const trace::TrackInfo& track = trace.tracks[id];
    // A thread that was given no name has the program's, which the kernel cuts short.
    constexpr size_t kLongestName = 15;
    const bool has_name = track.thread_id() && !track.name.empty() &&
                          track.name != trace.processes[track.process].program().substr(0, kLongestName);
    return has_name ? fmt::format("{} ({})", printable(track.name), track.tid) : printable(track.label());
}

std::string object_text(const Cause& cause) {
    if (!cause.awaits_thread() && cause.type != Type::kInputOutput) return {};
    const std::vector<trace::Argument> arguments = trace::read_arguments(cause.longest.arguments);
    for (std::string_view key : {trace::kObjectNameKey, trace::kPathKey, trace::kPeerKey})
        if (std::string text = text_of(arguments, key); !text.empty()) return text;
    const bool has_address = cause.type != Type::kInputOutput && !arguments.empty() &&
                             std::holds_alternative<trace::Address>(arguments[0].value);
    return has_address ? trace::value_text(arguments[0]) : "";
}

}  // namespace luge::analysis
