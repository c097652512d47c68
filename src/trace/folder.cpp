#include "trace/folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "support/error.h"
#include "support/file.h"
#include "support/placeholders.h"
#include "trace/layout.h"

namespace luge::trace {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kJobSuffix = ".luge-job";  // an empty file that says which job a folder is for

File in_use;  // the folder that this process writes into

bool has_suffix(const fs::directory_entry& entry, std::string_view suffix) {
    std::error_code ignored;
    return entry.path().extension() == suffix && entry.is_regular_file(ignored);
}

// A folder with anything else in it is the user's, even if it has a trace file too.
std::optional<fs::path> foreign_file(const fs::path& folder) {
    if (!fs::is_directory(folder)) return folder;
    auto is_ours = [](const fs::directory_entry& entry) {
        if (entry.path().filename().string().starts_with(kSnapshotPrefix) && entry.is_directory())
            return !entry.is_symlink() && !foreign_file(entry.path());
        return has_suffix(entry, kFileSuffix) || has_suffix(entry, kIndexSuffix) ||
               has_suffix(entry, kPartialSuffix) || has_suffix(entry, kJobSuffix);
    };
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        if (!is_ours(entry)) return entry.path();
    }
    return std::nullopt;
}

// Whoever writes into a folder holds a shared lock on it. Where the file system has no locks, all succeed.
File lock_folder(const fs::path& folder, int operation) {
    File locked(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    return locked && flock(locked.descriptor(), operation) != 0 && errno == EWOULDBLOCK ? File()
                                                                                        : std::move(locked);
}

bool is_in_use(const fs::path& folder) {
    return !lock_folder(folder, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
}

// Runs that start together take turns. The lock is the parent's, which may be held for other reasons too.
File take_turn(const fs::path& folder) {
    constexpr int kMostWaits = 1000;
    const fs::path parent = fs::weakly_canonical(fs::absolute(folder) / "..");
    File turn;
    for (int wait = 0;
         wait < kMostWaits && !(turn = lock_folder(parent, LOCK_EX | LOCK_NB)) && errno == EWOULDBLOCK;
         wait++)
        usleep(1000);
    return turn;
}

void retire(const fs::path& trace) {
    const fs::path old = trace.string() + ".old";
    if (fs::exists(fs::symlink_status(old))) {
        if (foreign_file(old)) {
            throw Error(
                "cannot keep the earlier trace as {}, which is not a trace: move that away, or "
                "choose another folder with -o",
                old.string());
        }
        if (is_in_use(old))
            throw Error(
                "{} is still being recorded, so it will not be replaced: choose another folder with -o",
                old.string());
        fs::remove_all(old);
    }
    fs::rename(trace, old);
}

void make_empty_folder(const fs::path& folder) {
    if (fs::exists(folder)) {
        if (const std::optional<fs::path> foreign = foreign_file(folder)) {
            throw Error("{} is not a trace ({}), so it will not be replaced: choose another folder with -o",
                        folder.string(),
                        *foreign == folder ? "it is a file" : "it holds " + foreign->filename().string());
        }
        // The real path, so that `trace/`, `.` and a link all retire the folder that they name.
        if (!fs::is_empty(folder) || is_in_use(folder)) {
            const fs::path real = fs::canonical(folder);
            if (real == fs::current_path())
                throw Error("the current folder holds an earlier trace: choose another folder with -o");
            retire(real);
            fs::create_directory(real);
        }
    } else {
        fs::create_directories(folder);
    }
    if (access(folder.c_str(), W_OK | X_OK) != 0)
        throw fs::filesystem_error("access", std::error_code(errno, std::generic_category()));
}

[[noreturn]] void refuse(const fs::path& folder, const fs::filesystem_error& error) {
    throw Error("cannot write a trace to {}: {}; choose another folder with -o", folder.string(),
                error.code().message());
}

// Ranks on many hosts cannot rely on flock, but making a directory is atomic on any file system.
class JobTurn {
public:
    JobTurn(const fs::path& folder, const std::string& job)
        : path_(fs::weakly_canonical(fs::absolute(folder) / "..") / fmt::format(".luge-job-{}", job)) {
        fs::create_directories(path_.parent_path());
        is_taken_ = mkdir(path_.c_str(), 0700) == 0;
        if (!is_taken_ && errno != EEXIST)
            throw fs::filesystem_error("mkdir", std::error_code(errno, std::generic_category()));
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

fs::path join_trace_folder(const fs::path& folder, const JobPlace& place,
                           const std::function<void()>& before_replacing) {
    constexpr int kMostWaits =
        12'000;  // ten minutes, since the first rank may have much to salvage or delete
    const fs::path marker = fmt::format("job-{}{}", place.job, kJobSuffix);
    const fs::path own = fmt::format("job-{}-rank-{:0{}}{}", place.job, place.rank,
                                     fmt::formatted_size("{}", place.ranks - 1), kFileSuffix);
    // A folder that has this rank already is that of an earlier command of the job. Both files are looked for
    // in one folder, which another rank may be moving away.
    auto can_join = [&] {
        const File opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        return faccessat(opened.descriptor(), marker.c_str(), F_OK, 0) == 0 &&
               faccessat(opened.descriptor(), own.c_str(), F_OK, 0) != 0;
    };
    try {
        in_use = File();
        for (int wait = 0; !can_join(); wait++) {
            const JobTurn turn(folder, place.job);
            if (turn && !can_join()) {
                before_replacing();
                start_trace_folder(folder);
                File::open(folder / marker, O_WRONLY | O_CREAT);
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
    in_use = lock_folder(folder, LOCK_SH | LOCK_NB);
    return folder / own;
}

fs::path start_trace_folder(const fs::path& folder) {
    try {
        in_use = File();
        const File turn = take_turn(folder);
        make_empty_folder(folder);
        in_use = lock_folder(folder, LOCK_SH | LOCK_NB);
    } catch (const fs::filesystem_error& error) {
        refuse(folder, error);
    }
    std::string host = host_name();
    std::ranges::replace(host, '/', '_');
    return folder / fmt::format("{}-{}{}", host, getpid(), kFileSuffix);
}

std::vector<fs::path> trace_files(const fs::path& folder) {
    std::error_code error;
    if (has_suffix(fs::directory_entry(folder, error), kFileSuffix)) return {folder};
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
        if (has_suffix(entry, kFileSuffix)) files.push_back(entry.path());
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
        return std::ranges::any_of(
            fs::directory_iterator(folder, ignored),
            [](const fs::directory_entry& entry) { return has_suffix(entry, kFileSuffix); });
    };
    if (is_trace(path)) return {path};
    std::vector<fs::path> traces;
    for (const fs::directory_entry& entry : fs::directory_iterator(path, ignored))
        if (entry.path().extension() != ".old" && is_trace(entry.path())) traces.push_back(entry.path());
    std::ranges::sort(traces);
    return traces.empty() ? std::vector{path} : traces;
}

}  // namespace luge::trace
