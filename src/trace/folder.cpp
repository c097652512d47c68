#include "trace/folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <random>

#include "support/error.h"
#include "support/placeholders.h"
#include "trace/folder_contents.h"
#include "trace/layout.h"

namespace luge::trace {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kPrivateFolder = 0700;
constexpr unsigned kPrivateFile = 0600;

// Where this process writes.
struct {
    File folder;
    fs::path file;
} own_output;

[[noreturn]] void fail(const char* call) {
    throw fs::filesystem_error(call, std::error_code(errno, std::generic_category()));
}

File open_folder(const fs::path& folder) {
    return File(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

// The descriptor stays with the folder when the folder is renamed.
fs::path path_of(const File& folder) { return fmt::format("/proc/self/fd/{}", folder.descriptor()); }

// Where the file system has no locks, every attempt to lock succeeds.
bool try_lock(const File& folder, int operation) {
    return flock(folder.descriptor(), operation | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

// So that `trace/`, `.` and a link all stand for the folder that they name, which may be away for a moment.
fs::path real_path(const fs::path& folder) {
    constexpr int kMostLinks = 40;
    fs::path resolved = fs::absolute(folder);
    for (int link = 0; link < kMostLinks; link++) {
        while (resolved.has_relative_path() && (!resolved.has_filename() || resolved.filename() == "."))
            resolved = resolved.parent_path();
        if (resolved.filename() == "..") return fs::canonical(resolved);
        std::error_code is_no_link;
        const fs::path target = fs::read_symlink(resolved, is_no_link);
        if (is_no_link) break;
        resolved = resolved.parent_path() / target;
    }
    return fs::weakly_canonical(resolved.parent_path()) / resolved.filename();
}

// Runs that start together take turns, which spares them retries. They cannot rely on it: the lock is the
// parent's, which may be held for other reasons too, and it does not reach other hosts.
File take_turn(const fs::path& folder) {
    constexpr int kMostWaits = 1000;
    File parent = open_folder(folder.parent_path());
    for (int wait = 0; wait < kMostWaits && !try_lock(parent, LOCK_EX); wait++) usleep(1000);
    return parent;
}

bool has_closing_block(const fs::path& path) {
    const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    BlockHeader last{};
    if (file.size() >= sizeof last)
        file.read_at(file.size() - sizeof last, {reinterpret_cast<char*>(&last), sizeof last});
    return last.type == BlockType::kEnd;
}

// Whether the folder has been recorded into since that time. A writer holds a shared lock, but one on another
// host shows only by a fresh, unfinished file.
bool is_in_use(const fs::path& folder, fs::file_time_type since) {
    constexpr std::chrono::minutes kLongestSilence(1);
    if (!try_lock(open_folder(folder), LOCK_EX)) return true;
    const fs::file_time_type now = fs::file_time_type::clock::now();
    std::error_code ignored;
    return std::ranges::any_of(
        fs::directory_iterator(folder, ignored), [&](const fs::directory_entry& entry) {
            if (!is_trace_file(entry)) return false;
            const fs::file_time_type written = entry.last_write_time(ignored);
            return (written >= since && written <= now) ||
                   (written > now - kLongestSilence && !has_closing_block(entry.path()));
        });
}

fs::path numbered_old(const fs::path& trace, int number) {
    return number == 0 ? fmt::format("{}.old", trace.string())
                       : fmt::format("{}.{}.old", trace.string(), number);
}

// Returns false if the source is gone or the target exists.
bool try_rename(const fs::path& from, const fs::path& to) {
    if (rename(from.c_str(), to.c_str()) == 0) return true;
    if (errno != ENOENT && errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR) fail("rename");
    return false;
}

// Moves an earlier trace aside, and stops half way only if another run comes between.
// The older trace is judged under a name that no other run
// will touch, so that what is deleted is what was judged.
void retire(const fs::path& trace, fs::file_time_type started) {
    const fs::path old = numbered_old(trace, 0);
    if (foreign_file(old)) {
        throw Error(
            "cannot keep the earlier trace as {}, which is not a trace: move that away, or "
            "choose another folder with -o",
            old.string());
    }
    if (fs::is_symlink(old)) fs::remove(old);
    if (try_rename(trace, old) || !fs::exists(trace)) return;
    int number = 1;
    while (fs::exists(fs::symlink_status(numbered_old(trace, number)))) number++;
    const fs::path older = numbered_old(trace, number);
    if (!try_rename(old, older)) return;
    std::error_code ignored;  // what cannot be deleted stays, and is no reason not to run
    if (!is_in_use(older, started) && !is_in_use(trace, fs::file_time_type::max()) && !foreign_file(older))
        fs::remove_all(older, ignored);
    try_rename(trace, old);
}

size_t count_entries(const File& folder) {
    std::error_code ignored;
    return std::ranges::count_if(fs::directory_iterator(path_of(folder), ignored),
                                 [](const fs::directory_entry& entry) { return !is_litter(entry.path()); });
}

// False if the file is there already, or the folder is not.
bool add_file(const File& folder, const fs::path& name) {
    if (File(
            openat(folder.descriptor(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kPrivateFile)))
        return true;
    if (errno != EEXIST && errno != ENOENT && errno != ESTALE) fail("open");
    return false;
}

fs::path settle_in(File folder, const fs::path& file) {
    constexpr int kMostWaits = 1000;  // for a run that is testing the lock
    for (int wait = 0; wait < kMostWaits && !try_lock(folder, LOCK_SH); wait++) usleep(100);
    own_output = {std::move(folder), fs::absolute(file)};
    return file;
}

// A run has a folder if its file is the only one there after it has made it.
fs::path claim_folder(const fs::path& folder, const fs::path& name, fs::file_time_type started) {
    constexpr int kMostAttempts = 1000;
    constexpr unsigned kLongestBackOffUs = 20'000;
    own_output = {};
    const fs::path real = real_path(folder);
    fs::create_directories(real.parent_path());
    const File turn = take_turn(real);
    for (int attempt = 0; attempt < kMostAttempts; attempt++) {
        if (mkdir(real.c_str(), kPrivateFolder) != 0 && errno != EEXIST) fail("mkdir");
        if (const std::optional<fs::path> foreign = foreign_file(real)) {
            throw Error("{} is not a trace ({}), so it will not be replaced: choose another folder with -o",
                        folder.string(),
                        *foreign == real ? "it is a file" : "it holds " + foreign->filename().string());
        }
        File opened = open_folder(real);
        if (!opened && errno != ENOENT) fail("open");
        if (!opened) continue;
        if (count_entries(opened) > 0) {
            if (std::error_code ignored; real == fs::current_path(ignored))
                throw Error("the current folder holds an earlier trace: choose another folder with -o");
            retire(real, started);
        } else if (add_file(opened, name)) {
            if (count_entries(opened) <= 1) return settle_in(std::move(opened), folder / name);
            unlinkat(opened.descriptor(), name.c_str(), 0);
            usleep(std::random_device()() % kLongestBackOffUs);
        }
    }
    errno = EBUSY;
    fail("mkdir");
}

// A job's folder, which another job may have moved since its first rank came.
File find_job(const fs::path& real, const fs::path& marker) {
    File found = open_folder(real);
    for (int number = 0; faccessat(found.descriptor(), marker.c_str(), F_OK, 0) != 0; number++) {
        found = open_folder(numbered_old(real, number));
        if (!found && number > 0) break;
    }
    return found;
}

[[noreturn]] void refuse(const fs::path& folder, const fs::filesystem_error& error) {
    throw Error("cannot write a trace to {}: {}; choose another folder with -o", folder.string(),
                error.code().message());
}

// Ranks on many hosts cannot rely on flock, but making a directory is atomic on any file system.
class JobTurn {
public:
    JobTurn(const fs::path& folder, const std::string& job)
        : path_(folder.parent_path() / fmt::format(".luge-job-{}", job)) {
        fs::create_directories(path_.parent_path());
        is_taken_ = mkdir(path_.c_str(), kPrivateFolder) == 0;
        if (!is_taken_ && errno != EEXIST) fail("mkdir");
    }
    JobTurn(const JobTurn&) = delete;
    JobTurn& operator=(const JobTurn&) = delete;
    ~JobTurn() {
        if (is_taken_) rmdir(path_.c_str());
    }

    explicit operator bool() const { return is_taken_; }
    const fs::path& path() const { return path_; }

private:
    fs::path path_;
    bool is_taken_ = false;
};

}  // namespace

fs::path join_trace_folder(const fs::path& folder, const JobRank& job,
                           const std::function<void()>& before_replacing) {
    constexpr int kMostWaits =
        12'000;  // ten minutes, since the first rank may have much to salvage or delete
    const fs::path marker = fmt::format("job-{}{}", job.job, kJobSuffix);
    const fs::path own = fmt::format("job-{}-rank-{:0{}}{}", job.job, job.rank,
                                     fmt::formatted_size("{}", job.ranks - 1), kFileSuffix);
    try {
        const fs::path real = real_path(folder);
        // A folder that has this rank already is that of an earlier command of the job.
        auto join = [&] {
            File found = find_job(real, marker);
            if (!found || !add_file(found, own)) return false;
            settle_in(std::move(found), folder / own);
            return true;
        };
        for (int wait = 0; !join(); wait++) {
            const JobTurn turn(real, job.job);
            if (turn && !join()) {
                before_replacing();
                claim_folder(folder, own, fs::file_time_type::max());
                add_file(own_output.folder, marker);
            }
            if (turn) break;
            if (wait == kMostWaits)
                throw Error("no rank has prepared {}; remove {} if its job is over", folder.string(),
                            turn.path().string());
            usleep(wait < 50 ? 2'000 : 50'000);
        }
    } catch (const fs::filesystem_error& error) {
        refuse(folder, error);
    }
    return folder / own;
}

fs::path start_trace_folder(const fs::path& folder, fs::file_time_type started) {
    std::string host = host_name();
    std::ranges::replace(host, '/', '_');
    try {
        return claim_folder(folder, fmt::format("{}-{}{}", host, getpid(), kFileSuffix), started);
    } catch (const fs::filesystem_error& error) {
        refuse(folder, error);
    }
}

File open_own_file(const fs::path& path, int flags) {
    if (!own_output.folder || fs::absolute(path) != own_output.file)
        return File::open(path, flags, kPrivateFile);
    File file(openat(own_output.folder.descriptor(), path.filename().c_str(), (flags & ~O_EXCL) | O_CLOEXEC,
                     kPrivateFile));
    if (!file) throw Error("cannot open {}: {}", path.string(), errno_text());
    return file;
}

std::vector<fs::path> trace_files(const fs::path& folder) {
    std::error_code error;
    if (is_trace_file(fs::directory_entry(folder, error))) return {folder};
    fs::directory_iterator entries(folder, error);
    if (error == std::errc::no_such_file_or_directory) {
        throw Error("there is no trace at {}: name a trace's folder, or make one with `luge record PROGRAM`",
                    folder.string());
    }
    if (error == std::errc::not_a_directory)
        throw Error("{} is not a trace: name the folder that `luge record` wrote", folder.string());
    if (error) throw Error("cannot read {}: {}", folder.string(), error.message());

    std::vector<fs::path> files;
    for (const fs::directory_entry& entry : entries) {
        if (is_trace_file(entry)) files.push_back(entry.path());
    }
    if (files.empty()) {
        throw Error("{} is not a trace, since it has no {} file: name the folder that `luge record` wrote",
                    folder.string(), kFileSuffix);
    }
    std::ranges::sort(files);
    return files;
}

std::vector<fs::path> traces_at(const fs::path& path) {
    std::error_code ignored;  // opening it says what is wrong
    auto is_trace = [&](const fs::path& folder) {
        return std::ranges::any_of(fs::directory_iterator(folder, ignored), is_trace_file);
    };
    if (is_trace(path)) return {path};
    std::vector<fs::path> traces;
    for (const fs::directory_entry& entry : fs::directory_iterator(path, ignored))
        if (entry.path().extension() != ".old" && is_trace(entry.path())) traces.push_back(entry.path());
    std::ranges::sort(traces);
    return traces.empty() ? std::vector{path} : traces;
}

}  // namespace luge::trace
