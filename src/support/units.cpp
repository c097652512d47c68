#include "support/units.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "support/ascii.h"
#include "support/error.h"

namespace luge {
namespace {

struct Unit {
    std::string_view names;  // separated by spaces; a table for formatting has one for each unit
    double size;
};

constexpr double kKilo = 1024;
constexpr double kMega = kKilo * kKilo;
constexpr double kGiga = kKilo * kMega;
constexpr double kTera = kKilo * kGiga;

// As typed, a unit has several names, here in lower case. The micro sign and the Greek letter mu look alike,
// and keyboards differ in which they give.
constexpr Unit kDurations[] = {{"ns nsec nsecs nanosecond nanoseconds", 1},
                               {"us \u00b5s \u03bcs usec usecs microsecond microseconds", 1e3},
                               {"ms msec msecs millisecond milliseconds", 1e6},
                               {"s sec secs second seconds", 1e9},
                               {"m min mins minute minutes", 60e9},
                               {"h hr hrs hour hours", 3600e9}};
constexpr Unit kSizes[] = {{"", 1},
                           {"b byte bytes", 1},
                           {"k kb ki kib", kKilo},
                           {"m mb mi mib", kMega},
                           {"g gb gi gib", kGiga},
                           {"t tb ti tib", kTera}};
constexpr Unit kCounts[] = {{"", 1}, {"k", 1e3}, {"m", 1e6}, {"g", 1e9}};
constexpr Unit kRates[] = {{"", 1}, {"hz /s", 1}, {"k khz k/s", 1e3}};
constexpr Unit kShares[] = {{"", 1}, {"% percent", 1}};
constexpr Unit kBare[] = {{"", 1}};

// The typed text in lower case, without the signs between groups of three digits, and with plain spaces.
std::string plain_quantity(std::string_view typed) {
    std::string text = lower_case(typed);
    for (const std::string_view space : {"\u00a0", "\u202f"})
        if (const size_t at = text.find(space); at != std::string::npos) text.replace(at, space.size(), " ");
    text = without_spaces_around(text);
    if (text.starts_with('+')) text.erase(0, 1);
    auto digits_from = [&](size_t at) {
        return std::min(text.find_first_not_of("0123456789", at), text.size()) - at;
    };
    // `0,500` and `1,5` are fractions to some, and so stay errors.
    for (size_t at = digits_from(0);
         at > 0 && text[0] != '0' && (text[at] == ',' || text[at] == '_') && digits_from(at + 1) == 3;
         at += 3)
        text.erase(at, 1);
    return text;
}

// A long double holds every 64-bit count exactly.
std::optional<long double> parse_quantity(std::string_view typed, std::span<const Unit> units,
                                          long double largest = 4e18) {
    const std::string text = plain_quantity(typed);
    long double number = 0;
    auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || !(number >= 0)) return std::nullopt;
    const std::string_view name = without_spaces_around({end, text.data() + text.size()});
    for (const Unit& unit : units) {
        if ((name == unit.names || is_among(name, unit.names)) && number * unit.size <= largest)
            return number * unit.size;
    }
    return std::nullopt;
}

// The first unit is indivisible, and the last takes whatever is too large for the others.
std::string format_quantity(double value, std::span<const Unit> units, double step = 0) {
    size_t index = 0;
    while (index + 1 < units.size() && std::abs(value) / units[index].size >= 999.5) index++;
    value /= units[index].size;
    int decimals = index == 0 || std::abs(value) >= 99.95 ? 0 : std::abs(value) >= 9.995 ? 1 : 2;
    while (decimals > 0 && step > 1.5 * units[index].size * std::pow(10, -decimals)) decimals--;
    return fmt::format("{:.{}f} {}", value, decimals, units[index].names);
}

}  // namespace

int64_t parse_duration(std::string_view text) {
    // Units are compared in lower case, but `64M` is a size and not 64 minutes.
    const std::optional<long double> nanoseconds = parse_quantity(text, kDurations);
    if (nanoseconds && !without_spaces_around(text).ends_with('M')) return std::llround(*nanoseconds);
    if (parse_quantity(text, kBare))
        throw UsageError("the duration '{0}' needs a unit: write {0}ns, {0}us, {0}ms or {0}s", text);
    throw UsageError("'{}' is not a duration: write a number and a unit, such as 10us, 1.5ms or 2s", text);
}

std::string exact_seconds(int64_t nanoseconds) {
    constexpr int64_t kSecond = 1'000'000'000;
    return fmt::format("{}{}.{:09}s", nanoseconds < 0 ? "-" : "", std::abs(nanoseconds) / kSecond,
                       std::abs(nanoseconds) % kSecond);
}

uint64_t parse_size(std::string_view text) {
    if (const std::optional<long double> bytes = parse_quantity(text, kSizes)) return std::llround(*bytes);
    throw UsageError("'{}' is not a size: write a number and a unit, such as 512K, 64M or 1G", text);
}

uint64_t parse_count(std::string_view text) {
    constexpr long double kRoundingError = 1e-6;
    const std::optional<long double> count = parse_quantity(text, kCounts, UINT64_MAX);
    if (!count || std::abs(*count - std::round(*count)) > kRoundingError)
        throw UsageError("'{}' is not a whole number: write one such as 20, 1,000 or 1k", text);
    return static_cast<uint64_t>(std::round(*count));
}

std::optional<double> parse_rate(std::string_view text) { return parse_quantity(text, kRates); }

double parse_percent(std::string_view text) {
    if (const std::optional<long double> percent = parse_quantity(text, kShares))
        return static_cast<double>(*percent);
    throw UsageError("'{}' is not a percentage: write one such as 5 or 2.5%", text);
}

std::string format_duration(double nanoseconds) { return format_duration(nanoseconds, 0); }

std::string format_duration(double nanoseconds, double step) {
    constexpr Unit kUnits[] = {{"ns", 1}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}};
    return format_quantity(step > 0 ? std::round(nanoseconds / step) * step : nanoseconds, kUnits, step);
}

std::string format_size(uint64_t bytes) {
    constexpr Unit kUnits[] = {{"B", 1}, {"KB", kKilo}, {"MB", kMega}, {"GB", kGiga}, {"TB", kTera}};
    return format_quantity(static_cast<double>(bytes), kUnits);
}

std::string format_percent(uint64_t part, uint64_t whole) {
    return fmt::format("{:.1f}%",
                       whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole));
}

std::string format_count(uint64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string format_count(uint64_t count, std::string_view noun, std::string_view plural) {
    if (count == 1) return fmt::format("1 {}", noun);
    if (plural.empty()) return fmt::format("{} {}s", format_count(count), noun);
    return fmt::format("{} {}", format_count(count), plural);
}

}  // namespace luge
