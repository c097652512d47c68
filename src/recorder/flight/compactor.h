// Keeps a flight recording's file near the size of its window, and a profile-only one near that of its sums.
//
// The recording is an ordinary one. When its file has outgrown the window by half, a thread copies what is
// worth keeping into a new file. Between two rounds the recorder adds what it has written meanwhile, and
// gives the copy the file's name. So the folder is a sound trace at every moment, and draining never waits
// for a copy.
#pragma once

#include <functional>
#include <future>

#include "trace/file_writer.h"
#include "trace/window_copy.h"

namespace luge::recorder {

class Compactor {
public:
    using CopyWindow = std::function<trace::Window(const trace::FilePrefix&, const std::filesystem::path&)>;

    // `file` is the writer's, open for reading. Both are moved on to each copy.
    Compactor(const std::filesystem::path& path, trace::Window window, CopyWindow copy_window,
              trace::FileWriter& writer, std::shared_ptr<const File>& file);

    void start_if_due(const trace::FilePrefix& written);
    bool has_copy() const;
    // Adds the rest of the file to the copy, and returns the copy's size unless it failed. Nothing more may
    // be written before put_copy_in_place().
    std::optional<uint64_t> complete_copy();
    void put_copy_in_place();
    void wait_for_threads() const {
        if (copying_.valid()) copying_.wait();
        if (freeing_.valid()) freeing_.wait();
    }
    // Cuts the finished file to the window.
    void finish(const trace::FilePrefix& written);

    // Follows the folder if that is renamed, as by a new recording with the same name.
    std::filesystem::path path() const;
    const trace::Window& window() const { return window_; }
    const std::optional<std::string>& failure() const { return failure_; }

private:
    struct Copy {
        trace::Window window;
        File file;
        uint64_t kept_bytes = 0;
        uint64_t source_bytes = 0;  // how much of the source it stands for
    };

    bool is_due(const trace::FilePrefix& written) const;
    bool fits(const trace::FilePrefix& written) const;
    void start(const trace::FilePrefix& written);
    void fail(const std::string& cause);

    const std::filesystem::path first_path_;
    trace::Window window_;
    const CopyWindow copy_window_;
    trace::FileWriter& writer_;
    std::shared_ptr<const File>& file_;
    uint64_t kept_bytes_ = 0;  // the size after the last cut
    trace::Nanos next_cut_;
    bool is_deleted_ = false;
    std::optional<std::string> failure_;
    Copy copy_;
    std::future<Copy> copying_;
    std::future<void> freeing_;
};

}  // namespace luge::recorder
