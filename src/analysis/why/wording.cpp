#include "analysis/why/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "support/name_pattern.h"
#include "support/text.h"
#include "support/units.h"
#include "trace/arguments.h"
#include "trace/python_names.h"

namespace luge::analysis {
namespace {

using Type = Cause::Type;

constexpr size_t kNameWidth = 60;
constexpr size_t kFramesShown = 3;

std::string text_of(std::span<const trace::Argument> arguments, std::string_view key) {
    const trace::Argument* found = trace::find_argument(arguments, key);
    return found != nullptr ? trace::value_text(*found) : "";
}

std::string calls_text(double calls) {
    return calls >= 10 || calls == std::round(calls) ? format_count(std::llround(calls))
                                                     : fmt::format("{:.2g}", calls);
}

class GroupWords {
public:
    GroupWords(const trace::Trace& trace, const Explanation& explanation, const CauseGroup& group)
        : trace_(trace),
          own_name_(explanation.name),
          group_(group),
          cause_(group.cause),
          subject_(name(cause_.subject.value_or(own_name_))),
          arguments_(trace::read_arguments(cause_.longest.arguments)) {}

    std::string describe() const {
        switch (cause_.type) {
            case Type::kLock:
            case Type::kWait:
                return fmt::format("waited {}{}{}{}", awaited(), times(), place(), holder());
            case Type::kInputOutput:
                return input_output();
            case Type::kSleep:
                return fmt::format("slept in {}({}){}{}", subject_, requested(), times(),
                                   place(", called from"));
            case Type::kBlocked:
                return fmt::format("blocked in {}{}, by a page fault or a system call that is not traced",
                                   subject_, place(", called from"));
            case Type::kOtherCode:
                return fmt::format("ran {}{}, which typical calls do not", subject_, place());
            case Type::kMoreCalls:
                return fmt::format("made more calls: {}{} of {}{}; typically {}",
                                   cause_.is_counted ? "about " : "",
                                   calls_text(static_cast<double>(cause_.calls)), subject_, place(),
                                   calls_text(cause_.typical_calls));
            case Type::kPreempted:
                return "preempted: ready to run, but off the CPU";
            case Type::kLuge:
                return "delayed by Luge itself, waiting for the recorder or for probes to be placed";
            default:
                return unexplained();
        }
    }

    // Of the innermost Python function of the cause.
    std::string source() const {
        std::string place = cause_.subject ? trace::python_place(trace_.names[*cause_.subject]) : "";
        for (auto caller = cause_.callers.rbegin(); caller != cause_.callers.rend() && place.empty();
             ++caller)
            place = trace::python_place(trace_.names[*caller]);
        return place.empty() ? "" : fmt::format(" [{}]", printable(place));
    }

private:
    std::string name(trace::NameId id) const {
        return shorten_name(printable(bare_name(trace_.names[id].text)), kNameWidth);
    }

    std::string path_text(std::span<const trace::NameId> path) const {
        std::vector<std::string> names;
        for (trace::NameId id : path.last(std::min(path.size(), kFramesShown))) names.push_back(name(id));
        return fmt::to_string(fmt::join(names, " > "));
    }

    std::string place(std::string_view word = " in") const {
        return cause_.callers.empty() ? "" : fmt::format("{} {}", word, path_text(cause_.callers));
    }

    std::string times() const {
        return cause_.calls > 1 ? fmt::format(" {} times", format_count(cause_.calls)) : "";
    }

    std::string requested() const {
        const trace::Argument* found = trace::find_argument(arguments_, trace::kRequestedKey);
        return found != nullptr ? format_duration(trace::value_number(found->value)) : "";
    }

    std::string awaited() const {
        const bool has_object =
            trace::awaits_thread(trace_.names[cause_.subject.value_or(own_name_)].activity) &&
            !arguments_.empty();
        return has_object ? fmt::format("for {} {}", arguments_[0].key, object_text(cause_))
                          : "in " + subject_;
    }

    std::string holder() const {
        if (!cause_.holder) return "";
        const bool is_join =
            trace_.names[cause_.subject.value_or(own_name_)].activity == trace::Activity::kJoin;
        std::string text = fmt::format(", {} thread {}",
                                       cause_.type == Type::kLock ? "held by"
                                       : is_join                  ? "for"
                                                                  : "ended by",
                                       trace_.tracks[*cause_.holder].tid);
        if (group_.holders.size() > 1)
            text += fmt::format(" (or {})", format_count(group_.holders.size() - 1, "other"));
        if (cause_.holder_was_preempted) return text + ", which was preempted";
        // What the two threads have in common says nothing.
        std::span<const trace::NameId> path = cause_.holders_path;
        const auto shared = std::ranges::find(path, own_name_);
        if (shared != path.end() && shared + 1 != path.end()) path = {shared + 1, path.end()};
        return path.empty()
                   ? text
                   : fmt::format("{} {}in {}", text, cause_.type == Type::kLock ? "" : "after its time ",
                                 path_text(path));
    }

    std::string input_output() const {
        std::vector<std::string> values;
        if (const std::string object = object_text(cause_); !object.empty())
            values.push_back(fmt::format("\"{}\"", object));
        const std::optional<uint64_t> bytes = bytes_moved(cause_.longest.arguments);
        if (bytes) values.push_back(format_size(*bytes));
        std::string text = fmt::format("{} {}({}){}{}", cause_.was_blocked ? "blocked in" : "did I/O in",
                                       subject_, fmt::join(values, ", "), times(), place(", called from"));
        if (bytes && cause_.typical_bytes && cause_.typical_bytes != bytes)
            text += "; typically " + format_size(*cause_.typical_bytes);
        return text;
    }

    std::string unexplained() const {
        if (!cause_.is_located) return "unexplained: no call or wait stands out";
        if (group_.example.is_sighted && !cause_.subject)
            return fmt::format(
                "unexplained: no call for this long after entering {}; the time is its own, or its caller's",
                subject_);
        if (cause_.is_counted && cause_.calls > 1)
            return fmt::format("unexplained: the time went to counted calls of {}{}", subject_, place());
        if (cause_.is_counted)
            return fmt::format("unexplained: the time passed after entering {}{}, which was only counted",
                               subject_, place());
        return fmt::format("unexplained: the time passed in {}'s own code{}, with the same calls as usual",
                           subject_, place(", called from"));
    }

    const trace::Trace& trace_;
    const trace::NameId own_name_;
    const CauseGroup& group_;
    const Cause& cause_;
    const std::string subject_;
    const std::vector<trace::Argument> arguments_;
};

}  // namespace

std::string_view cause_name(Type type) {
    constexpr std::string_view kNames[] = {"lock",       "wait",       "io",        "sleep", "blocked",
                                           "other_code", "more_calls", "preempted", "luge",  "unexplained"};
    return kNames[static_cast<size_t>(type)];
}

std::string describe_group(const trace::Trace& trace, const Explanation& explanation,
                           const CauseGroup& group) {
    const GroupWords words(trace, explanation, group);
    return words.describe() + words.source();
}

std::string object_text(const Cause& cause) {
    if (cause.type > Type::kInputOutput) return {};
    const std::vector<trace::Argument> arguments = trace::read_arguments(cause.longest.arguments);
    for (std::string_view key : {trace::kObjectNameKey, trace::kPathKey, trace::kPeerKey})
        if (std::string text = text_of(arguments, key); !text.empty()) return text;
    const bool has_address = cause.type != Type::kInputOutput && !arguments.empty() &&
                             std::holds_alternative<trace::Address>(arguments[0].value);
    return has_address ? trace::value_text(arguments[0]) : "";
}

}  // namespace luge::analysis
