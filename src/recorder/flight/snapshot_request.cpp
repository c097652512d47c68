#include "recorder/flight/snapshot_request.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>

#include "support/error.h"
#include "support/units.h"
#include "trace/layout.h"

namespace luge::recorder {
namespace {

namespace fs = std::filesystem;

constexpr timespec kPollInterval{.tv_nsec = 20'000'000};
constexpr std::string_view kDeleted = " (deleted)";

uint64_t inode_of(const File& file) {
    struct stat status {};
    return fstat(file.descriptor(), &status) == 0 ? status.st_ino : 0;
}

struct RecorderFiles {
    fs::path channel;  // as a link in /proc
    fs::path trace;
};

// Only a recorder has a channel open: traced programs map it, and close it at once.
std::optional<RecorderFiles> find_recorder_files(int pid) {
    std::error_code error;
    fs::directory_iterator entries(fmt::format("/proc/{}/fd", pid), error);
    if (error == std::errc::permission_denied)
        throw Error("process {} belongs to another user: run `luge snapshot` as that user", pid);
    RecorderFiles files;
    for (; entries != fs::directory_iterator(); entries.increment(error)) {
        std::string target = fs::read_symlink(entries->path(), error);
        if (target.ends_with(kDeleted)) target.resize(target.size() - kDeleted.size());
        fs::path path = target;
        if (path.filename().string().starts_with(kChannelPrefix) && !path.has_extension())
            files.channel = entries->path();
        // Snapshots lie in folders below the trace's, so the shortest path is the trace.
        const bool is_trace =
            path.extension() == trace::kFileSuffix || path.extension() == trace::kPartialSuffix;
        if (is_trace && (files.trace.empty() || target.size() < files.trace.native().size()))
            files.trace = path.replace_extension(trace::kFileSuffix);
    }
    if (files.channel.empty() || files.trace.empty()) return std::nullopt;
    return files;
}

// The channel's name has the pid of its first recorder. Its robust futex has that of the present one, which
// may be in the background.
int find_recorder_of(int pid) {
    std::ifstream maps(fmt::format("/proc/{}/maps", pid));
    if (!maps)
        throw Error("there is no process {}: give the id of `luge record` or of a program that it traces",
                    pid);
    for (std::string line; std::getline(maps, line);) {
        const std::string name = line.substr(line.rfind('/') + 1);
        if (!name.starts_with(kChannelPrefix)) continue;
        uint32_t owner = 0;
        File(open(line.substr(line.find('/')).c_str(), O_RDONLY | O_CLOEXEC))
            .read_at(offsetof(channel::Control, recorder), {reinterpret_cast<char*>(&owner), sizeof owner});
        if ((owner & FUTEX_TID_MASK) != 0) return static_cast<int>(owner & FUTEX_TID_MASK);
        return static_cast<int>(std::strtol(name.c_str() + kChannelPrefix.size(), nullptr, 10));
    }
    throw Error(
        "process {} is neither `luge record` nor traced by it: start the program with "
        "`luge record --last 64M -- PROGRAM`",
        pid);
}

}  // namespace

void SnapshotResponder::note_requests(uint32_t requests, trace::Nanos now) {
    if (asked_at_ || requests == request_) return;
    request_ = requests;
    asked_at_ = now;
}

void SnapshotResponder::answer(const trace::FilePrefix& written) {
    asked_at_.reset();
    answer_.version++;
    answer_.request = request_;
    answer_.inode = inode_of(*written.file);
    answer_.bytes = written.bytes;
    answer_.time = written.time;
    answer_.version++;
    wake_all(answer_.version);
}

RunningRecorder::RunningRecorder(int pid) : pid_(pid) {
    std::optional<RecorderFiles> files = find_recorder_files(pid);
    if (!files) files = find_recorder_files(pid_ = find_recorder_of(pid));
    if (!files) throw Error("the recording of process {} has ended: read the trace that it left", pid);
    trace_file_ = files->trace;
    const File channel = File::open(files->channel, O_RDWR);
    if (channel.size() >= channel::kFirstBufferOffset)
        head_ = Mapping(channel, 0, channel::kFirstBufferOffset, PROT_READ | PROT_WRITE, MAP_SHARED);
    if (head_.size() == 0 || reinterpret_cast<channel::Control*>(head_.data())->magic != channel::kMagic)
        throw Error("process {} is another version of Luge: use that version's `luge snapshot`", pid_);
}

void RunningRecorder::check_alive() const {
    const uint32_t owner = reinterpret_cast<channel::Control*>(head_.data())->recorder.owner.load();
    if ((owner & FUTEX_TID_MASK) == 0)
        throw Error("the recording has just ended: read {}", trace_file_.parent_path().string());
}

trace::FilePrefix RunningRecorder::ask(std::chrono::nanoseconds timeout) const {
    const channel::SnapshotAnswer& answer = reinterpret_cast<channel::Control*>(head_.data())->snapshot;
    channel::SharedState& shared_state =
        *reinterpret_cast<channel::SharedState*>(head_.data() + channel::kSharedStateOffset);
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    std::shared_ptr<const File> file;
    uint32_t stale = 0;
    uint32_t request = 0;
    while (std::chrono::steady_clock::now() < deadline) {
        if (!file) {
            file = std::make_shared<const File>(File::open(trace_file_, O_RDONLY));
            stale = answer.version;
            request = ++shared_state.snapshot_requests;
            shared_state.doorbell++;
            wake_all(shared_state.doorbell);
        }
        const uint32_t version = answer.version;
        trace::FilePrefix prefix{file, answer.bytes, answer.time};
        const uint64_t inode = answer.inode;
        const bool is_ours = version != stale && static_cast<int32_t>(answer.request - request) >= 0;
        if (!is_ours || version % 2 == 1 || version != answer.version) {
            check_alive();
            syscall(SYS_futex, &answer.version, FUTEX_WAIT, version, &kPollInterval);
            continue;
        }
        if (inode == inode_of(*file)) return prefix;
        file.reset();  // it was replaced before the answer
    }
    throw Error(
        "the recorder has not answered in {}: if it is stopped, continue it with `kill -CONT {}`; "
        "else try a longer --timeout",
        format_duration(timeout.count()), pid_);
}

}  // namespace luge::recorder
