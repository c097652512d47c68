#include "analysis/causal/stream_waits.h"

#include <fmt/format.h>

#include "analysis/profile/wait_kinds.h"
#include "trace/arguments.h"

namespace luge::analysis::causal {
namespace {

// A shorter call has not waited for a disk, or for room in a pipe.
constexpr Nanos kLeastWaitNs = 50'000;
// Beyond these, the other end is taken to lie outside the trace.
constexpr size_t kMostUnread = 64 << 10;
constexpr size_t kMostConnecting = 1024;
constexpr size_t kMostStreams = 64 << 10;

// A server may listen on all of this host's addresses.
std::string listening_name(std::string_view address) {
    for (std::string_view own : {"0.0.0.0:", "[::]:", "127.", "[::1]:", "[::ffff:127."})
        if (address.starts_with(own)) return std::string(address.substr(address.rfind(':') + 1));
    return std::string(address);
}

}  // namespace

StreamWaits::StreamWaits(Dependencies& found, const FamilyWaits& family) : found_(found), family_(family) {
    for (const trace::Name& name : found.trace.names) directions_.push_back(direction_of(name));
}

StreamWaits::Direction StreamWaits::direction_of(const trace::Name& name) {
    const KnownCall known = known_call(name);
    if (known.polls) return Direction::kPoll;
    if (name.text == "connect") return Direction::kConnect;
    if (name.text == "close") return Direction::kClose;
    if (name.text.starts_with("open")) return Direction::kOpen;
    if (known.sends) return Direction::kOut;
    if (known.wait == WaitKind::kEvent) return Direction::kAccept;
    return known.wait ? Direction::kIn : Direction::kNone;
}

std::optional<Nanos> StreamWaits::take_poll(TrackId track) {
    const auto poll = polls_.extract(track);
    return poll ? std::optional(poll.mapped()) : std::nullopt;
}

StreamWaits::Descriptor StreamWaits::descriptor_of(const Call& call, std::string_view key) const {
    return {found_.trace.tracks[call.track].process, number_in(call, key).value_or(-1)};
}

void StreamWaits::add(const Call& call) {
    const Direction direction = directions_[call.name];
    if (!call.is_finished()) return found_.add({call.track, call.start, call.end, Via::kSocket});
    if (direction == Direction::kPoll) {
        if (number_in(call, trace::kResultKey) != 0)
            polls_.try_emplace(call.track, call.start);
        else
            polls_.erase(call.track);
    } else if (direction == Direction::kConnect) {
        add_connect(call);
    } else if (direction == Direction::kAccept) {
        add_accept(call);
    } else if (direction == Direction::kClose) {
        sockets_.erase(descriptor_of(call));
    } else if (const StreamPtr stream = direction == Direction::kIn || direction == Direction::kOut
                                            ? stream_of(call, direction)
                                            : nullptr) {
        direction == Direction::kIn ? add_read(call, stream) : add_write(call, stream);
    } else {
        // What the poll had found comes from outside the trace.
        if (direction == Direction::kIn && !text_in(call, trace::kPeerKey).empty()) polls_.erase(call.track);
        add_file_call(call, direction);
    }
}

// Nothing tells a named pipe from a file, except that its calls wait for their counterparts.
void StreamWaits::add_file_call(const Call& call, Direction direction) {
    const std::string_view path = text_in(call, trace::kPathKey);
    if (path.empty() || path.starts_with("/dev/") || path.starts_with("anon_inode:")) return;
    const Direction opposite = direction == Direction::kIn    ? Direction::kOut
                               : direction == Direction::kOut ? Direction::kIn
                                                              : Direction::kOpen;
    for (auto [entry, end] = file_waits_.equal_range(path); entry != end && direction != Direction::kNone;
         ++entry)
        if (entry->second.direction == opposite && entry->second.wait.track != call.track)
            entry->second.partner = {call.track, call.start};
    if (call.duration() < kLeastWaitNs) return;
    const auto entry =
        file_waits_.emplace(path, FileWait{{call.track, call.start, call.end, Via::kDisk}, direction});
    found_.settle_at(call.end, [this, entry] {
        FileWait done = std::move(file_waits_.extract(entry).mapped());
        if (!done.partner) return found_.add(done.wait);
        done.wait.via = Via::kPipe;
        found_.add(done.wait, {&*done.partner, 1});
    });
}

StreamWaits::StreamPtr StreamWaits::named(const std::string& name, Via via) {
    if (named_.size() == kMostStreams)
        std::erase_if(named_, [](const auto& entry) { return entry.second.use_count() == 1; });
    StreamPtr& stream = named_[name];
    if (!stream) stream = std::make_shared<Stream>(via);
    return stream;
}

StreamWaits::StreamPtr StreamWaits::stream_of(const Call& call, Direction direction) {
    const std::string path(text_in(call, trace::kPathKey));
    auto [process, descriptor] = descriptor_of(call);
    if (path.starts_with("pipe:")) return named(path, Via::kPipe);
    if (path == "anon_inode:[eventfd]") return named(fmt::format("{} {}", process, descriptor), Via::kPipe);
    if (path.starts_with('/')) return nullptr;
    // A child has its parent's descriptors.
    for (std::optional<trace::ProcessId> owner = process; owner; owner = family_.parent_of(*owner))
        if (const auto socket = sockets_.find({*owner, descriptor}); socket != sockets_.end())
            return direction == Direction::kIn ? socket->second.in : socket->second.out;
    if (!path.starts_with("socket:[")) return nullptr;
    if (direction == Direction::kOut) return named(path, Via::kSocket);
    return named(path + " reads", Via::kSocket);
}

void StreamWaits::add_write(const Call& call, const StreamPtr& stream) {
    const int64_t bytes = number_in(call, trace::kResultKey).value_or(0);
    if (bytes <= 0) return;
    if (stream->unread.size() == kMostUnread) stream->unread.pop_front();
    stream->unread.push_back({{call.track, call.start}, bytes});
    stream->last_writer = call.track;
    if (call.duration() < kLeastWaitNs) return;
    found_.settle_at(call.end, [this, stream, wait = Wait{call.track, call.start, call.end, stream->via}] {
        // The pipe was full.
        if (stream->last_read && stream->last_read->time > wait.from &&
            stream->last_read->track != wait.track)
            found_.add(wait, {&*stream->last_read, 1});
    });
}

void StreamWaits::add_read(const Call& call, const StreamPtr& stream) {
    const int64_t bytes = number_in(call, trace::kResultKey).value_or(-1);
    if (bytes < 0) return;
    stream->last_read = {call.track, call.start};
    // A poll that has found the end of a child's output is followed by the wait for that child.
    const Nanos from = bytes > 0 ? take_poll(call.track).value_or(call.start) : call.start;
    const std::string path(text_in(call, trace::kPathKey));
    found_.settle_at(call.end, [this, stream = stream, bytes, path,
                                wait = Wait{call.track, from, call.end, stream->via}]() mutable {
        // The two ends of a pair of sockets have numbers in a row.
        for (const int step : {-1, 1}) {
            if (!path.starts_with("socket:[") || stream->last_writer) break;
            const auto other =
                named_.find(fmt::format("socket:[{}]", std::atoll(path.c_str() + path.find('[') + 1) + step));
            if (other != named_.end() && !other->second->unread.empty())
                stream = named_[path + " reads"] = other->second;
        }
        std::optional<Point> needed;
        if (bytes == 0 && stream->last_writer)
            needed = {*stream->last_writer, std::min(found_.trace.tracks[*stream->last_writer].end, wait.to)};
        for (int64_t left = bytes; left > 0 && !stream->unread.empty();) {
            auto& [write, unread] = stream->unread.front();
            needed = write;
            left -= std::exchange(unread, std::max<int64_t>(unread - left, 0));
            if (unread == 0) stream->unread.pop_front();
        }
        if (needed && needed->track != wait.track && (bytes > 0 || wait.to - wait.from >= kLeastWaitNs))
            found_.add(wait, {&*needed, 1});
    });
}

void StreamWaits::add_connect(const Call& call) {
    const Socket socket{std::make_shared<Stream>(Via::kSocket), std::make_shared<Stream>(Via::kSocket)};
    sockets_[descriptor_of(call)] = socket;
    if (connecting_.size() == kMostStreams) connecting_.clear();
    auto& waiting = connecting_[listening_name(text_in(call, trace::kPeerKey))];
    if (waiting.size() == kMostConnecting) waiting.pop_front();
    if (number_in(call, trace::kResultKey) == 0 || text_in(call, trace::kErrorKey) == "EINPROGRESS")
        waiting.push_back({{call.track, call.start}, socket});
}

void StreamWaits::add_accept(const Call& call) {
    const Descriptor accepted = descriptor_of(call, trace::kResultKey);
    if (accepted.second < 0) return;
    const Wait wait{call.track, take_poll(call.track).value_or(call.start), call.end, Via::kSocket};
    found_.settle_at(call.end, [this, accepted, wait, address = listening_name(text_in(call, "local"))] {
        const auto waiting = connecting_.find(address);
        if (waiting == connecting_.end() || waiting->second.empty()) return;
        const auto [connect, socket] = waiting->second.front();
        waiting->second.pop_front();
        sockets_[accepted] = {socket.out, socket.in};
        if (connect.track != wait.track) found_.add(wait, {&connect, 1});
    });
}

}  // namespace luge::analysis::causal
