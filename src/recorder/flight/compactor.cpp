#include "recorder/flight/compactor.h"

#include <fcntl.h>

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "support/error.h"

namespace luge::recorder {
namespace {

namespace fs = std::filesystem;

constexpr size_t kChunkBytes = 256 << 10;
constexpr trace::Nanos kShortestPauseNs = 10'000'000;
// Summing reads the sums so far, so it waits until there is as much again, and at least this much.
constexpr uint64_t kLeastBytesToSum = 2 << 20;

// Where no thread can be started, the work is done when its result is asked for.
constexpr std::launch kSoon = std::launch::async | std::launch::deferred;

template <typename T>
bool is_ready(const std::future<T>& future) {
    return future.valid() && future.wait_for(std::chrono::seconds(0)) != std::future_status::timeout;
}

// Appends the source's bytes from `done` up to `end`, and moves `done` there.
void append(const File& source, uint64_t& done, uint64_t end, const File& copy) {
    std::string chunk;
    for (; done < end; done += chunk.size()) {
        chunk.resize(std::min<uint64_t>(kChunkBytes, end - done));
        if (source.read_at(done, chunk) != chunk.size()) throw Error("cannot read the recording's file");
        if (!copy.write(chunk)) throw Error("cannot write a copy: {}", errno_text());
    }
}

// A rename onto a file makes ext4 write the new one to disk at once, which an exchange does not.
bool replace(const fs::path& path, const fs::path& copy) {
    if (renameat2(AT_FDCWD, copy.c_str(), AT_FDCWD, path.c_str(), RENAME_EXCHANGE) != 0)
        return rename(copy.c_str(), path.c_str()) == 0;
    unlink(copy.c_str());
    return true;
}

}  // namespace

Compactor::Compactor(const fs::path& path, trace::Window window, CopyWindow copy_window,
                     trace::FileWriter& writer, std::shared_ptr<const File>& file)
    : first_path_(fs::absolute(path)),
      window_(std::move(window)),
      copy_window_(std::move(copy_window)),
      writer_(writer),
      file_(file),
      next_cut_(window_.duration + window_.duration / 2) {}

fs::path Compactor::path() const {
    const fs::path now = file_->present_path().value_or("");
    return now.empty() ? first_path_ : now.parent_path() / first_path_.filename();
}

void Compactor::start_if_due(const trace::FilePrefix& written) {
    if (copying_.valid() || (freeing_.valid() && !is_ready(freeing_))) return;
    if (is_due(written)) start(written);
}

bool Compactor::is_due(const trace::FilePrefix& written) const {
    if (window_.keeps_sums) return written.bytes >= 2 * kept_bytes_ + kLeastBytesToSum;
    return window_.bytes > 0 ? written.bytes >= std::max(window_.bytes, kept_bytes_) / 2 * 3
                             : written.time >= next_cut_ && written.bytes > kept_bytes_;
}

bool Compactor::fits(const trace::FilePrefix& written) const {
    if (window_.keeps_sums) return false;
    return window_.bytes > 0 ? written.bytes <= window_.bytes : written.time <= window_.duration;
}

void Compactor::start(const trace::FilePrefix& written) {
    if (is_deleted_ || writer_.failure()) return;
    if (!file_->present_path()) {
        // The file has been deleted. It can no longer be replaced, and would grow unseen until the disk was
        // full.
        is_deleted_ = true;

        writer_.continue_in(File::open("/dev/null", O_WRONLY));
        return;
    }
    next_cut_ = written.time + std::max(window_.duration / 2, kShortestPauseNs);
    const auto make_copy = [written, &writer = writer_, copy_window = copy_window_,
                            partial = trace::partial_path(path())] {
        Copy copy{.window = copy_window(written, partial), .source_bytes = written.bytes};
        copy.file = File::open(partial, O_WRONLY | O_APPEND);
        copy.kept_bytes = copy.file.size();
        // This leaves little for the recorder's own thread to add.
        append(*written.file, copy.source_bytes, writer.bytes_written(), copy.file);
        return copy;
    };
    copying_ = std::async(kSoon, make_copy);
}

bool Compactor::has_copy() const { return is_ready(copying_); }

std::optional<uint64_t> Compactor::complete_copy() {
    try {
        copy_ = copying_.get();
        if (std::optional<std::string> failure = writer_.failure()) throw Error("{}", *failure);
        append(*file_, copy_.source_bytes, writer_.bytes_written(), copy_.file);
        return copy_.file.size();
    } catch (const std::exception& error) {
        fail(error.what());
        return std::nullopt;
    }
}

void Compactor::put_copy_in_place() {
    const fs::path file = path();
    const fs::path partial = trace::partial_path(file);
    auto reading = std::make_shared<const File>(open(partial.c_str(), O_RDONLY | O_CLOEXEC));
    if (!*reading || !replace(file, partial))
        return fail(fmt::format("cannot replace {}: {}", file.string(), errno_text()));
    // What was added since the copy began has not been cut, so it must not put off the next cut.
    kept_bytes_ = copy_.kept_bytes;
    window_ = std::move(copy_.window);
    if (window_.keeps_sums) failure_.reset();  // this copy has summed what an earlier one could not
    // Closing the old file frees its blocks, which takes a while.
    freeing_ = std::async(kSoon, [written = writer_.continue_in(std::move(copy_.file)),
                                  read = std::exchange(file_, reading)]() mutable {
        written = {};
        read.reset();
    });
}

void Compactor::finish(const trace::FilePrefix& written) {
    if (copying_.valid()) {
        copying_.wait();
        copying_ = {};
        unlink(trace::partial_path(path()).c_str());
    }
    if (fits(written)) return;
    start(written);
    if (copying_.valid() && complete_copy()) put_copy_in_place();
}

void Compactor::fail(const std::string& cause) {
    failure_ = fmt::format(
        "{}: {}",
        window_.keeps_sums ? "the trace has events that could not be summed" : "the trace outgrew its window",
        cause);
    copy_ = {};
    unlink(trace::partial_path(path()).c_str());
    kept_bytes_ = writer_.bytes_written();  // so that the next attempt does not follow at once
}

}  // namespace luge::recorder
