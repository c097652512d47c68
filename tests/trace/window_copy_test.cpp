// Copies of a flight recording's window, from files written by hand.
#include "trace/window_copy.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "support/error.h"
#include "trace/block_reader.h"
#include "trace/track_writer.h"

namespace luge::trace {
namespace {

namespace fs = std::filesystem;

class WindowCopy : public testing::Test {
protected:
    WindowCopy() {
        writer_.write(Window{.duration = 100});
        writer_.write(Process{.end = {.how = ProcessEnd::How::kRunning}});
        writer_.write(Track{});
        writer_.write(Name{.text = "work"});
    }
    ~WindowCopy() override { fs::remove_all(folder_); }

    static fs::path make_folder() {
        std::string name = fs::temp_directory_path() / "luge-test-XXXXXX";
        return mkdtemp(name.data());
    }

    static FilePrefix whole(const fs::path& path, Nanos time) {
        return {std::make_shared<const File>(File::open(path, O_RDONLY)), fs::file_size(path), time};
    }

    void add_call(Nanos start) {
        track_.enter(0, start);
        track_.exit(start + 1);
        track_.flush();
    }

    const fs::path folder_ = make_folder();
    const fs::path source_ = folder_ / "source.luge";
    const fs::path copy_ = folder_ / "copy.luge";
    FileWriter writer_{source_, Recording()};
    TrackWriter track_{writer_, 0, 1};
};

TEST_F(WindowCopy, AddsUpWhatEachCutOverwrote) {
    for (Nanos start : {10, 20, 200, 300}) add_call(start);
    const fs::path between = folder_ / "between.luge";
    copy_window(whole(source_, 250), between);
    const Window window = copy_window(whole(between, 350), copy_);
    EXPECT_EQ(window.cuts, 2);
    EXPECT_EQ(window.overwritten_calls, 3);
    const Trace trace(copy_);
    EXPECT_EQ(trace.tracks[0].calls, 1);
    EXPECT_EQ(trace.tracks[0].whole_from, 201);
    EXPECT_FALSE(trace.files[0].finished);
}

TEST_F(WindowCopy, TakesNothingBeyondThePrefix) {
    add_call(10);
    const FilePrefix prefix = whole(source_, 20);
    add_call(30);
    save_snapshot(prefix, copy_);
    const Trace trace(copy_);
    EXPECT_EQ(trace.tracks[0].calls, 1);
    EXPECT_EQ(trace.end, 20);
    EXPECT_TRUE(trace.complete());
}

TEST_F(WindowCopy, KeepsTheLastCallsOfAThreadThatOnlyCounts) {
    add_call(10);
    const Count count{.calls = 7};
    for (Nanos to = 100; to <= 1000; to += 100) writer_.write_counts(0, to - 100, to, {&count, 1});
    save_snapshot(whole(source_, 1001), copy_);
    const Trace trace(copy_);
    EXPECT_EQ(trace.tracks[0].calls, 1);
    EXPECT_EQ(trace.count_blocks.size(), 1);
}

TEST_F(WindowCopy, EndsTheOpenCallsOfTheRunningStackAtTheSnapshot) {
    track_.enter(0, 10);
    const Frame resumed{.start = 5, .paused = 3};
    track_.switch_stack(4, {&resumed, 1}, 20);
    track_.enter(0, 30);
    track_.flush();
    save_snapshot(whole(source_, 90), copy_);
    const Trace trace(copy_);
    BlockReader reader(trace);
    std::vector<std::tuple<StackId, Nanos, Outcome>> calls;
    for (const Span& span : reader.spans(trace.event_blocks.back()))
        calls.emplace_back(span.stack, span.duration(), span.outcome);
    EXPECT_THAT(calls, testing::ElementsAre(std::tuple(4, 82, Outcome::kUnfinished),
                                            std::tuple(4, 60, Outcome::kUnfinished)));
}

TEST_F(WindowCopy, KeepsTheEndOfAFibersCallForAsLongAsItsStartStays) {
    writer_.write(Fiber{.id = 4});
    writer_.write(Track{.id = 1});
    TrackWriter quiet(writer_, 1, 1);
    quiet.switch_stack(4, {}, 10);
    quiet.enter(0, 10);
    quiet.switch_stack(0, {}, 12);
    quiet.flush();
    const Frame resumed{.start = 10, .paused = 8};
    track_.switch_stack(4, {&resumed, 1}, 20);
    track_.exit_with("result", 25);
    track_.switch_stack(0, {}, 25);
    track_.flush();
    add_call(300);
    const fs::path between = folder_ / "between.luge";
    copy_window(whole(source_, 350), between);
    copy_window(whole(between, 360), copy_);

    const Trace trace(copy_);
    EXPECT_EQ(trace.tracks[0].whole_from, 25);
    ASSERT_EQ(trace.call_end_blocks.size(), 1);
    BlockReader reader(trace);
    const std::span<const CallEnd> ends = reader.call_ends(trace.call_end_blocks[0]);
    ASSERT_EQ(ends.size(), 1);
    EXPECT_EQ(std::tuple(ends[0].stack, ends[0].start, ends[0].end, ends[0].paused, ends[0].result),
              std::tuple(4, 10, 25, 8, "result"));
}

TEST_F(WindowCopy, BoundsGapsAndFibersAndStillCountsLosses) {
    for (StackId id = 1; id <= 10'000; id++) {
        writer_.write(Fiber{.id = id});
        writer_.write(Gap{.what = fmt::format("gap {}", id), .lost_events = 2, .cuts_recording = id == 1});
    }
    writer_.flush();
    save_snapshot(whole(source_, 0), copy_);
    const Trace trace(copy_);
    EXPECT_LT(trace.gaps.size(), 100);
    EXPECT_EQ(trace.gaps.back().what, "gap 10000");
    EXPECT_EQ(trace.lost_events(), 20'000);
    EXPECT_FALSE(trace.complete());
    EXPECT_LT(trace.files[0].fibers.size(), 5'000);
    EXPECT_EQ(trace.files[0].fibers.back().id, 10'000);
}

TEST_F(WindowCopy, LeavesNoSnapshotOfADamagedFile) {
    add_call(10);
    writer_.write_blocks(std::string(100, 'x'));
    add_call(20);
    EXPECT_THROW(save_snapshot(whole(source_, 30), copy_), Error);
    EXPECT_FALSE(fs::exists(copy_));
    EXPECT_FALSE(fs::exists(partial_path(copy_)));
}

}  // namespace
}  // namespace luge::trace
