#include "cli/record/flight_options.h"

#include "analysis/profile/summed_copy.h"
#include "support/error.h"
#include "support/units.h"

namespace luge::cli {
namespace {

constexpr uint64_t kSmallestWindow = 64 << 10;
constexpr uint64_t kMostSnapshots = 1000;

template <typename Parse>
auto try_parse(Parse parse, std::string_view text) -> std::optional<decltype(parse(text))> {
    try {
        return parse(text);
    } catch (const UsageError&) {
        return std::nullopt;
    }
}

trace::Window parse_window(const std::string& text) {
    if (const std::optional<int64_t> duration = try_parse(parse_duration, text)) {
        if (text.ends_with('m')) {
            throw UsageError("--last {0}m could be a size or a duration: write {0}M or {0}min",
                             text.substr(0, text.size() - 1));
        }
        if (*duration == 0)
            throw UsageError("--last {} would keep nothing: give a longer time, such as 10s", text);
        return {.duration = *duration};
    }
    const std::optional<uint64_t> bytes = try_parse(parse_size, text);
    if (!bytes)
        throw UsageError("--last '{}' is neither a size, such as 64M, nor a duration, such as 10s", text);
    if (*bytes < kSmallestWindow) {
        throw UsageError(
            "--last {} is only {}: give a size of at least 64K, or a duration with its unit, such as 10s",
            text, format_size(*bytes));
    }
    return {.bytes = *bytes};
}

recorder::Trigger parse_trigger(std::string_view text) {
    auto trimmed = [](std::string_view part) {
        part.remove_prefix(std::min(part.find_first_not_of(' '), part.size()));
        return part.substr(0, part.find_last_not_of(' ') + 1);
    };
    const size_t sign = text.rfind('>');  // a C++ name may have some too
    const std::string_view glob = trimmed(text.substr(0, sign));
    if (sign == std::string_view::npos || glob.empty()) {
        throw UsageError(
            "--snapshot-if '{}' is not NAME>DURATION: write it in quotes, as in 'handle_request>2ms'", text);
    }
    try {
        return {std::string(glob), parse_duration(trimmed(text.substr(sign + 1)))};
    } catch (const UsageError& error) {
        throw UsageError("--snapshot-if '{}': {}", text, error.what());
    }
}

}  // namespace

void parse_flight_options(const Arguments& arguments, recorder::RecorderOptions& options) {
    if (const std::optional<std::string> last = arguments.value("--last"))
        options.window = parse_window(*last);
    for (const std::string& text : arguments.values("--snapshot-if"))
        options.triggers.push_back(parse_trigger(text));
    if (!options.triggers.empty() && !options.window)
        throw UsageError("--snapshot-if saves a flight recorder's window: add --last, as in --last 64M");

    if (arguments.has("--profile-only")) {
        if (options.window)
            throw UsageError(
                "--profile-only sums the whole run, and --last keeps its newest events: choose one of them");
        options.window = {.keeps_sums = true};
        options.copy_window = analysis::copy_as_sums;
    }

    options.most_snapshots = kDefaultSnapshots;
    if (const std::optional<std::string> text = arguments.value("--max-snapshots")) {
        if (options.triggers.empty())
            throw UsageError("--max-snapshots has no effect without --snapshot-if: add that");
        options.most_snapshots = try_parse(parse_count, *text).value_or(0);
        if (options.most_snapshots < 1 || options.most_snapshots > kMostSnapshots)
            throw UsageError("--max-snapshots takes a number from 1 to {}, not '{}'", kMostSnapshots, *text);
    }
}

}  // namespace luge::cli
