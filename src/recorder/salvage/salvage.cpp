#include "recorder/salvage/salvage.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <list>
#include <thread>

#include "recorder/base/process_status.h"
#include "recorder/drain/collector.h"
#include "recorder/drain/heap_log.h"
#include "recorder/processes/progress.h"
#include "support/placeholders.h"
#include "trace/block.h"
#include "trace/file_index.h"

namespace luge::recorder {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Topic = Journal::Topic;

// The clock's line holds for this long after the last commit.
constexpr trace::Nanos kLongestSilenceNs = 8 * 3'600'000'000'000;
constexpr auto kOrphanAge = std::chrono::hours(24);
constexpr auto kLongestFinishing = 3000ms;
constexpr auto kLongestKilling = 250ms;
constexpr int kMostRounds = 1000;

struct Remains {
    File channel;  // locked
    Journal::Entries journal;
    RecordingStamp stamp{};
    std::string trace_path;
};

// A trace may come from anywhere, so the path that it gives for its channel is not trusted.
File lock_dead_channel(const fs::path& path) {
    if (!path.filename().string().starts_with(kChannelPrefix)) return {};
    File file(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    struct stat status {};
    bool ours = file && fstat(file.descriptor(), &status) == 0 && S_ISREG(status.st_mode) &&
                status.st_uid == geteuid();
    return ours && flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0 ? std::move(file) : File();
}

std::optional<Remains> find_remains(const fs::path& channel) {
    Remains remains{.channel = lock_dead_channel(channel)};
    if (!remains.channel) return std::nullopt;
    if (fs::exists(journal_path(channel))) remains.journal = Journal::read(journal_path(channel));
    if (auto entry = remains.journal.find({Topic::kRecording, 0}); entry != remains.journal.end())
        Unpacker(entry->second).get(remains.stamp, remains.trace_path);
    return remains;
}

void remove_channel(const fs::path& channel) {
    for (const fs::path& path : {channel, journal_path(channel), fs::path(journal_path(channel) += ".new")})
        unlink(path.c_str());
}

class Salvage {
public:
    Salvage(const fs::path& file, const fs::path& channel, Remains remains, const Progress& progress)
        : journal_(std::move(remains.journal)),
          progress_(progress),
          writer_(file, progress.trace_bytes),
          index_(trace::index_file(file)),
          channel_(channel, std::move(remains.channel)),
          collector_(writer_, channel_, unused_journal_) {
        collector_.context().salvaging = true;
        collector_.context().clock = progress_.clock;
        collector_.context().fibers = progress_.last_fiber;
        collector_.context().next_track = progress_.next_track;
        collector_.context().scope = progress_.scope;
        collector_.context().notes_callers = index_.recording && index_.recording->has_callers;
        restore_functions();
        if (std::ranges::any_of(index_.blocks,
                                [](const auto& block) { return is_about_heap(block.header.type); }))
            collector_.start_heap().restore(File::open(file, O_RDONLY), index_);
        collector_.restore(journal_, index_, progress_, find_buffers());
    }

    // Throws an Error if the trace cannot be written.
    void run() {
        const trace::Nanos far_future = progress_.now + kLongestSilenceNs;
        for (int round = 0; round < kMostRounds && (round == 0 || collector_.horizon() < far_future); round++)
            collector_.drain(far_future, progress_.clock, {});
        const trace::Nanos end = std::max(progress_.now, collector_.latest_time());
        collector_.retire_ended_threads(end);

        std::string what = "the recorder was killed, and the last events were salvaged from its buffers";
        if (channel_.was_outlived() || collector_.has_rings())
            what = "the recorder was killed, and the program ran on untraced";
        else if (collector_.processes().presume_first_killed(end))
            what += "; the program is presumed to have been killed with it";
        collector_.context().gaps.add({.what = what, .time = end, .cuts_recording = true});
        if (std::optional<std::string> failure =
                collector_.finish(index_.recording.value_or(trace::Recording()), end).write_failure)
            throw Error("{}", *failure);
    }

private:
    void restore_functions() {
        std::vector<LoadedModule*> by_first_id;
        for (const auto& [id, description] : index_.modules) {
            auto entry = journal_.find({Topic::kModule, id});
            if (entry == journal_.end()) continue;
            unpack_functions(entry->second, modules_.emplace_back(description));
            by_first_id.push_back(&modules_.back());
        }
        std::ranges::sort(by_first_id, {}, &LoadedModule::first_function);
        FunctionTable& functions = collector_.context().functions;
        for (LoadedModule* module : by_first_id) {
            if (!module->functions.empty() && module->first_function != functions.size())
                throw Error("the trace has lost the description of a module");
            functions.add(*module);
        }
        functions.restore(index_.names, progress_.next_name);
        const channel::Control& control = channel_.control();
        auto named = [&](FunctionId function) {
            if (function >= functions.size()) throw Error("the recorder's buffers are damaged");
            functions.name(function);
            return function;
        };
        for (FunctionId function :
             std::span(control.demoted, std::min(control.demoted_count.load(), channel::kMaxDemoted)))
            functions.demote(named(function));
        for (FunctionId function :
             std::span(control.removed, std::min(control.removed_count.load(), channel::kMaxRemoved)))
            functions.remove(named(function), progress_.now);
    }

    // A thread that is not in the journal yet has a buffer that is still in the free list.
    std::vector<ThreadBuffer*> find_buffers() {
        std::map<uint32_t, channel::BufferLocation> locations;
        for (channel::BufferLocation location : channel_.control().free_list)
            locations[location.page] = location;
        for (const auto& [key, entry] : journal_)
            if (key.first == Topic::kThread)
                locations[ThreadCheckpoint::saved_buffer(entry).page] = ThreadCheckpoint::saved_buffer(entry);
        std::vector<ThreadBuffer*> buffers;
        for (const auto& [page, location] : locations)
            if (ThreadBuffer* buffer = channel_.open_buffer(location)) buffers.push_back(buffer);
        return buffers;
    }

    const Journal::Entries journal_;
    const Progress progress_;
    trace::FileWriter writer_;
    const trace::FileIndex index_;
    ChannelFile channel_;
    Journal unused_journal_{""};
    std::list<LoadedModule> modules_;
    Collector collector_;
};

}  // namespace

bool is_finished(const fs::path& file) {
    const File opened(open(file.c_str(), O_RDONLY | O_CLOEXEC));
    trace::BlockHeader last{};
    return opened.size() >= sizeof last &&
           opened.read_at(opened.size() - sizeof last, {reinterpret_cast<char*>(&last), sizeof last}) ==
               sizeof last &&
           trace::is_sound(last) && last.type == trace::BlockType::kEnd;
}

bool wait_until_finished(const fs::path& file, const trace::FileIndex& index) {
    if (!index.channel || index.processes.empty() || !index.recording || index.recording->host != host_name())
        return false;
    auto is_alive = [](int pid) {
        const File pidfd = open_pidfd(pid);
        return pidfd ? poll_events(pidfd) == 0 : errno != ESRCH;
    };
    auto runs = [&](const auto& entry) {
        const bool may_run = entry.first == index.processes.begin()->first ||
                             entry.second.end.how == trace::ProcessEnd::How::kRunning;
        return may_run && is_alive(entry.second.pid);
    };
    // A SIGKILL for the job reaches the program's own process group a moment after the recorder.
    for (auto left = kLongestKilling; std::ranges::any_of(index.processes, runs); left -= 5ms) {
        if (left <= 0ms || is_alive(index.channel->pid)) return false;
        std::this_thread::sleep_for(5ms);
    }
    const File recorder = open_pidfd(index.channel->pid);
    std::error_code ignored;
    for (auto left = kLongestFinishing;
         left > 0ms && recorder && poll_events(recorder) == 0 && fs::exists(index.channel->path, ignored);
         left -= 5ms)
        std::this_thread::sleep_for(5ms);
    return is_finished(file);
}

bool salvage(const fs::path& file, const std::optional<fs::path>& copy) {
    const trace::FileIndex index = trace::index_file(file);
    if (index.end || !index.channel || !index.recording) return false;
    const fs::path channel = index.channel->path;
    std::optional<Remains> remains = find_remains(channel);
    if (!remains) return false;
    if (remains->journal.empty() || remains->trace_path.empty()) {
        remove_channel(channel);  // of no use without its journal
        return false;
    }
    if (remains->stamp.channel_layout != channel::kMagic ||
        remains->stamp.monotonic_start != index.recording->monotonic_start)
        return false;
    Progress progress{};
    Unpacker(remains->journal[{Topic::kProgress, 0}]).get(progress);
    if (index.window && index.window->cuts != progress.cuts) {
        if (index.window->cuts != progress.cuts + 1 || progress.copy_bytes == 0) return false;
        progress.trace_bytes = progress.copy_bytes;
    }
    if (progress.trace_bytes > fs::file_size(file)) return false;  // a copy that was made earlier

    // The original may want the channel too, if this file is a copy of it.
    std::error_code ignored;
    const bool is_only_one =
        !fs::exists(remains->trace_path, ignored) || fs::equivalent(remains->trace_path, file, ignored);
    if (copy) {
        fs::copy_file(file, *copy);
        fs::permissions(*copy, fs::perms::owner_write, fs::perm_options::add);
    }
    if (!copy) fs::remove(fs::path(file).replace_extension(trace::kPartialSuffix), ignored);
    Salvage salvaged(copy.value_or(file), channel, std::move(*remains), progress);
    salvaged.run();
    if (is_only_one && !copy) remove_channel(channel);
    return true;
}

void remove_orphaned_channels() {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator("/dev/shm", ignored)) {
        if (entry.path().has_extension() || !entry.path().filename().string().starts_with(kChannelPrefix) ||
            entry.last_write_time(ignored) > fs::file_time_type::clock::now() - kOrphanAge)
            continue;
        try {
            std::optional<Remains> remains = find_remains(entry.path());
            if (remains && !fs::exists(remains->trace_path, ignored)) remove_channel(entry.path());
        } catch (const Error&) {
            remove_channel(entry.path());  // its journal is damaged
        }
    }
}

}  // namespace luge::recorder
