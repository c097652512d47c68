// Waits for input and output: through pipes and sockets whose other ends are in the trace, and for disks.
//
// Bytes arrive in the order in which they were written. So a read needs the write that gave its last byte,
// whether or not it had to wait for that this time.
#pragma once

#include <deque>
#include <unordered_map>

#include "analysis/causal/family_waits.h"

namespace luge::analysis::causal {

class StreamWaits {
public:
    StreamWaits(Dependencies& found, const FamilyWaits& family);

    void add(const Call& call);
    // When the thread began the poll whose news it has not yet collected, if there is one.
    std::optional<Nanos> take_poll(TrackId track);

private:
    enum class Direction : uint8_t { kNone, kIn, kOut, kPoll, kConnect, kAccept, kOpen, kClose };
    // One direction of a pipe or a connection.
    struct Stream {
        Via via = Via::kPipe;
        std::deque<std::pair<Point, int64_t>> unread;  // with the number of bytes
        std::optional<TrackId> last_writer;
        std::optional<Point> last_read;
    };
    using StreamPtr = std::shared_ptr<Stream>;
    struct Socket {
        StreamPtr in;
        StreamPtr out;
    };
    // A long call on a path, and the call of another thread that may have let it go on.
    struct FileWait {
        Wait wait;
        Direction direction;
        std::optional<Point> partner;
    };
    using Descriptor = std::pair<trace::ProcessId, int64_t>;

    static Direction direction_of(const trace::Name& name);
    StreamPtr stream_of(const Call& call, Direction direction);
    StreamPtr named(const std::string& name, Via via);
    void add_read(const Call& call, const StreamPtr& stream);
    void add_write(const Call& call, const StreamPtr& stream);
    void add_file_call(const Call& call, Direction direction);
    void add_connect(const Call& call);
    void add_accept(const Call& call);
    Descriptor descriptor_of(const Call& call, std::string_view key = "fd") const;

    Dependencies& found_;
    const FamilyWaits& family_;
    std::vector<Direction> directions_;  // by name
    std::unordered_map<TrackId, Nanos> polls_;
    std::unordered_map<std::string, StreamPtr> named_;
    std::multimap<std::string, FileWait, std::less<>> file_waits_;  // by the path
    std::map<Descriptor, Socket> sockets_;
    std::unordered_map<std::string, std::deque<std::pair<Point, Socket>>> connecting_;  // by the address
};

}  // namespace luge::analysis::causal
