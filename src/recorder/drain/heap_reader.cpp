#include "recorder/drain/heap_reader.h"

#include <cstring>

#include "recorder/drain/heap_log.h"

namespace luge::recorder {
namespace {

using channel::CallSite;
using channel::HeapMessage;

static_assert(static_cast<int>(HeapMessage::Action::kCommit) ==
                  static_cast<int>(trace::HeapAction::kCommit) &&
              static_cast<int>(channel::HeapPool::kReserved) == static_cast<int>(trace::Pool::kReserved));

constexpr size_t kEventsInABlock = 1 << 15;
constexpr size_t kFewestKnown = 1 << 6;
constexpr size_t kMostKnown = 1 << 16;

}  // namespace

trace::PathId HeapReader::child(trace::PathId parent, CallSite site) {
    if (misses_ >= known_.size() && known_.size() < kMostKnown) {
        known_.assign(std::max(kFewestKnown, 4 * known_.size()), {});
        misses_ = 0;
    }
    const auto bits = std::bit_cast<uint64_t>(site);
    Known& known = known_[((bits ^ uint64_t{parent} << 24) * 0x9e3779b97f4a7c15 >> 40) & (known_.size() - 1)];
    if (known.site != bits || known.parent != parent || known.path == 0) {
        known = {bits, parent, track_.context().heap->child(parent, site)};
        misses_++;
    }
    return known.path;
}

std::optional<trace::PathId> HeapReader::follow_path(uint16_t kept, std::string_view frames) {
    const bool is_aside = kept == HeapMessage::kAside;
    if (!is_aside &&
        (kept > path_.size() || kept + frames.size() / sizeof(CallSite) > channel::kMostHeapFrames))
        return std::nullopt;
    if (!is_aside) path_.resize(kept);
    trace::PathId path = is_aside || path_.empty() ? 0 : path_.back();
    while (const std::optional<CallSite> site = take_head<CallSite>(frames)) {
        path = child(path, *site);
        if (!is_aside) path_.push_back(path);
    }
    return path;
}

bool HeapReader::read(std::string_view message, uint64_t ticks, trace::Nanos time) {
    constexpr size_t kShortest = offsetof(HeapMessage, size);
    if (message.size() < kShortest || track_.context().heap == nullptr) return false;
    HeapMessage head{};
    std::memcpy(&head, message.data(), kShortest);
    message.remove_prefix(kShortest);
    head.size = take_head<uint64_t>(message).value_or(0);
    if (head.action > HeapMessage::Action::kFrames || head.pool > channel::HeapPool::kReserved) return false;

    const auto action = static_cast<trace::HeapAction>(head.action);
    std::optional<trace::PathId> path = trace::has_path(action) ? follow_path(head.kept, message) : 0;
    if (!path || head.action == HeapMessage::Action::kFrames) return path.has_value();
    if (*path != 0) path = child(*path, HeapLog::kAllocator);
    if (events_.empty()) {
        from_ = time;
        ticks_ = static_cast<int64_t>(ticks);
    }
    to_ = track_.advance_to(time);
    ticks_ = std::max(ticks_, trace::ticks_near(ticks_, ticks));
    events_.push_back({ticks_, head.address, head.size, *path, action, static_cast<trace::Pool>(head.pool)});
    if (events_.size() >= std::min(kEventsInABlock, track_.context().block_events)) write_out();
    return true;
}

void HeapReader::write_out() {
    if (events_.empty()) return;
    const trace::Track& track = track_.description();
    track_.context().heap->write(
        track_.process(), {.track = track.id, .from = from_, .to = to_, .calls = track.process}, events_);
    events_.clear();
    track_.set_unsaved();
}

}  // namespace luge::recorder
