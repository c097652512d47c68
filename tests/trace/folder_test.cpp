// What `record -o` may and may not replace.
#include "trace/folder.h"

#include <gmock/gmock.h>

#include "support/error.h"
#include "trace/scratch_trace.h"

namespace luge::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Folder : public ::testing::Test {
protected:
    void record(std::string_view bytes) { write_bytes(trace::start_trace_folder(trace_), bytes); }
    static std::string contents(const fs::path& folder) {
        return read_bytes(trace::trace_files(folder).at(0));
    }

    ScratchFolder scratch_;
    fs::path trace_ = scratch_.path() / "t";
    fs::path old_ = scratch_.path() / "t.old";
};

TEST_F(Folder, KeepsTheRunBeforeTheLast) {
    for (const char* run : {"first", "second", "third"}) record(run);
    EXPECT_EQ(contents(trace_), "third");
    EXPECT_EQ(contents(old_), "second");
}

TEST_F(Folder, ATrailingSlashNamesTheSameFolder) {
    record("first");
    trace::start_trace_folder(trace_ / "");
    EXPECT_EQ(contents(old_), "first");
    EXPECT_EQ(contents(trace_), "");
}

TEST_F(Folder, UsesAnEmptyFolder) {
    fs::create_directory(trace_);
    record("first");
    EXPECT_FALSE(fs::exists(old_));
}

TEST_F(Folder, NeverReplacesWhatIsNotATrace) {
    write_bytes(trace_, "a file");
    EXPECT_THAT([&] { record("x"); }, ThrowsMessage<Error>(HasSubstr("is not a trace")));
    EXPECT_EQ(read_bytes(trace_), "a file");

    fs::remove(trace_);
    record("first");
    write_bytes(trace_ / "notes.txt", "mine");
    EXPECT_THAT([&] { record("x"); }, ThrowsMessage<Error>(HasSubstr("notes.txt")));
    EXPECT_EQ(read_bytes(trace_ / "notes.txt"), "mine");
}

TEST_F(Folder, NeverReplacesAnOldFolderThatIsNotATrace) {
    record("first");
    fs::create_directory(old_);
    write_bytes(old_ / "notes.txt", "mine");
    EXPECT_THAT([&] { record("x"); }, ThrowsMessage<Error>(HasSubstr("t.old")));
    EXPECT_EQ(read_bytes(old_ / "notes.txt"), "mine");
    EXPECT_EQ(contents(trace_), "first");
}

TEST_F(Folder, SaysWhyItCannotWrite) {
    write_bytes(trace_, "a file");
    EXPECT_THAT([&] { trace::start_trace_folder(trace_ / "below"); },
                ThrowsMessage<Error>(HasSubstr("Not a directory; choose another folder with -o")));
}

}  // namespace
}  // namespace luge::testing
