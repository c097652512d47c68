#include "analysis/causal/dependencies.h"

#include <array>

#include "trace/arguments.h"

namespace luge::analysis::causal {

std::string_view via_name(Via via) {
    constexpr std::array kNames = {"timer",  "disk",         "unknown", "lock",       "condition", "barrier",
                                   "join",   "thread start", "fork",    "exec",       "child",     "pipe",
                                   "socket", "team",         "message", "collective", "launch",    "kernel"};
    return kNames[static_cast<size_t>(via)];
}

void Dependencies::add(Wait wait) {
    if (excerpts.touch(wait.from, wait.to)) waits.push_back(std::move(wait));
}

void Dependencies::add(Wait wait, std::span<const Point> needed) {
    if (!excerpts.touch(wait.from, wait.to)) return;
    wait.need = need_all(needed);
    waits.push_back(std::move(wait));
}

Need Dependencies::need_all(std::span<const Point> points) {
    latches.emplace_back(points.begin(), points.end());
    return {static_cast<LatchId>(latches.size() - 1), static_cast<uint32_t>(points.size())};
}

void Dependencies::add_barrier(std::vector<Wait> members) {
    if (std::ranges::none_of(members, [&](const Wait& wait) { return excerpts.touch(wait.from, wait.to); }))
        return;
    std::vector<Point>& points = latches.emplace_back();
    for (Wait& wait : members) {
        points.push_back({wait.track, wait.from});
        wait.need = {static_cast<LatchId>(latches.size() - 1), static_cast<uint32_t>(members.size())};
        waits.push_back(std::move(wait));
    }
}

void Dependencies::settle_before(Nanos time) {
    while (!pending_.empty() && pending_.top().time < time) {
        const std::function<void()> settle = pending_.top().settle;
        pending_.pop();
        settle();
    }
}

bool is_replayed(const trace::TrackInfo& track) {
    using Type = trace::Track::Type;
    return track.type == Type::kThread || track.type == Type::kQueue ||
           (track.type == Type::kSamples && !track.thread);
}

std::optional<int64_t> number_in(const Call& call, std::string_view key) {
    for (trace::ArgumentReader argument(call.arguments); argument.next();) {
        if (argument.key != key) continue;
        if (const auto* number = std::get_if<int64_t>(&argument.value)) return *number;
        if (const auto* number = std::get_if<uint64_t>(&argument.value)) return static_cast<int64_t>(*number);
    }
    return std::nullopt;
}

std::string_view text_in(const Call& call, std::string_view key) {
    for (trace::ArgumentReader argument(call.arguments); argument.next();)
        if (const auto* text = std::get_if<std::string_view>(&argument.value);
            text != nullptr && argument.key == key)
            return *text;
    return {};
}

}  // namespace luge::analysis::causal
