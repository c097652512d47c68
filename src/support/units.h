// Durations, sizes and counts as people type and read them. The parsers take either case and a space
// before the unit, and throw a UsageError.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace luge {

// Nanoseconds from `250ns`, `10us`, `10µs`, `1.5ms`, `2s`, `2sec`, `3min` or `1h`.
int64_t parse_duration(std::string_view text);
// Bytes from `4096`, `512K`, `64M` or `1.5G`, in powers of 1024. `MB` and `MiB` mean the same as `M`.
uint64_t parse_size(std::string_view text);
// `1000`, `1,000` or `1k`, in powers of 1000.
uint64_t parse_count(std::string_view text);
// `5` or `2.5%`.
double parse_percent(std::string_view text);
// Times a second from `500`, `1k` or `2kHz`; or nothing, since only the caller knows what else would do.
std::optional<double> parse_rate(std::string_view text);

// Three significant digits: `30 ns`, `1.25 µs`, `12.5 ms`, `125 s`.
std::string format_duration(double nanoseconds);
// Rounded to `step` nanoseconds, a power of ten, and without the decimals beyond that.
std::string format_duration(double nanoseconds, double step);
// `1.500000250s`, which parse_duration() gives back.
std::string exact_seconds(int64_t nanoseconds);
// `512 B`, `1.25 MB`, in powers of 1024.
std::string format_size(uint64_t bytes);
// `12.5%`
std::string format_percent(uint64_t part, uint64_t whole);
// `1,000,003`
std::string format_count(uint64_t count);
// `1 call`, `1,200 calls`; the plural is the noun and `s` unless it is given.
std::string format_count(uint64_t count, std::string_view noun, std::string_view plural = {});

}  // namespace luge
