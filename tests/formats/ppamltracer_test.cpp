// The OTF trace that stands in for ppamltracer's.
#include <gmock/gmock.h>

#include "formats/exporters.h"
#include "support/error.h"
#include "trace/scratch_trace.h"

namespace luge::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::EndsWith;

class Ppamltracer : public ::testing::Test {
protected:
    trace::NameId phase(const std::string& text, uint64_t id) {
        const trace::NameId name = scratch_.name(std::to_string(id));
        scratch_.file().write(trace::Name{
            .id = name, .kind = trace::Kind::kPhase, .number = id, .text = text, .crosses = true});
        return name;
    }

    void write() { formats::write_ppamltracer_otf(trace::Trace(scratch_.finish()), base_); }

    ScratchTrace scratch_{{.recording = {.realtime_start = 1, .raw_start = 1'000'500}}};
    ScratchFolder folder_;
    std::string base_ = folder_.path() / "run";
};

TEST_F(Ppamltracer, OverlappingPhasesAreInTheOrderOfTime) {
    trace::TrackWriter& track = scratch_.track();
    track.enter(phase("load \"it\"", 0x1a), 0);
    track.enter(phase("solve", 2), 499);
    scratch_.play("600:function 700:)");
    track.exit_outer(1, 1500);
    track.enter(phase("solve", 3), 2500);
    track.exit(2600);
    track.exit(4500, trace::Ending::kUnfinished);
    phase("unused", 4);
    scratch_.track(1).enter(scratch_.name("2"), 1000);
    scratch_.track(1).exit(2000);
    write();

    EXPECT_EQ(read_bytes(base_ + ".otf"), "1:1\n2:2\n");
    EXPECT_THAT(
        read_bytes(base_ + ".0.def"),
        EndsWith("DTRf4240\nDP1NM\"main\"\nDF1aG0NM\"load  it \"\nDF2G0NM\"solve\"\nDF3G0NM\"solve\"\n"
                 "DF4G0NM\"unused\"\nDP2NM\"thread 102\"\n"));
    EXPECT_EQ(read_bytes(base_ + ".1.events"),
              "3e8\n*1\nE1a\nE2\n3ea\n*1\nL1a\n3eb\n*1\nE3\nL3\n3ed\n*1\nL2\n3ed\n*1\n");
    if (run_shell("command -v otfprint").status != 0) GTEST_SKIP() << "otfprint is not installed";
    EXPECT_THAT(run_shell("otfprint " + base_ + ".otf").out,
                ContainsRegex("1002 Leave: function 26, process 1"));
}

TEST_F(Ppamltracer, AnEmptyTraceReplacesAnEarlierOne) {
    for (const char* suffix : {".otf", ".1.events", ".notes"}) write_bytes(base_ + suffix, "earlier");
    write();
    EXPECT_EQ(run_shell("ls " + folder_.path().string()).out, "run.0.def\nrun.notes\nrun.otf\n");
    EXPECT_EQ(read_bytes(base_ + ".otf"), "");
}

TEST_F(Ppamltracer, AMissingFolderIsAnError) {
    base_ += "/missing/run";
    EXPECT_THROW(write(), Error);
}

}  // namespace
}  // namespace luge::testing
