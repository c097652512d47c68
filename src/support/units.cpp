#include "support/units.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "support/error.h"

namespace luge {
namespace {

struct Unit {
    std::string_view name;
    double size;
};

constexpr double kKilo = 1024;
constexpr double kMega = kKilo * kKilo;
constexpr double kGiga = kKilo * kMega;
constexpr double kTera = kKilo * kGiga;

// The micro sign and the Greek letter mu look alike, and keyboards differ in which they give.
constexpr Unit kDurations[] = {{"ns", 1},  {"us", 1e3}, {"\u00b5s", 1e3}, {"\u03bcs", 1e3}, {"ms", 1e6},
                               {"s", 1e9}, {"m", 60e9}, {"min", 60e9},    {"h", 3600e9}};
constexpr Unit kSizes[] = {{"", 1},        {"B", 1},       {"k", kKilo},  {"K", kKilo},   {"KB", kKilo},
                           {"KiB", kKilo}, {"M", kMega},   {"MB", kMega}, {"MiB", kMega}, {"G", kGiga},
                           {"GB", kGiga},  {"GiB", kGiga}, {"T", kTera},  {"TB", kTera},  {"TiB", kTera}};

std::optional<int64_t> parse_quantity(std::string_view text, std::span<const Unit> units) {
    constexpr double kLargest = 4e18;
    double number = 0;
    auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || !(number >= 0)) return std::nullopt;
    text.remove_prefix(end - text.data());
    if (text.starts_with(' ')) text.remove_prefix(1);
    for (const Unit& unit : units) {
        if (text == unit.name && number * unit.size < kLargest) return std::llround(number * unit.size);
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
    return fmt::format("{:.{}f} {}", value, decimals, units[index].name);
}

}  // namespace

int64_t parse_duration(std::string_view text) {
    if (std::optional<int64_t> nanoseconds = parse_quantity(text, kDurations)) return *nanoseconds;
    constexpr Unit kBare[] = {{"", 1}};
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
    if (std::optional<int64_t> bytes = parse_quantity(text, kSizes)) return *bytes;
    throw UsageError("'{}' is not a size: write a number and a unit, such as 512K, 64M or 1G", text);
}

uint64_t parse_count(std::string_view text) {
    std::string digits(text);
    std::erase(digits, ',');
    uint64_t count = 0;
    auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
    if (error != std::errc() || end != digits.data() + digits.size())
        throw UsageError("'{}' is not a whole number", text);
    return count;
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
