// The reading commands as a user runs them, on handwritten traces.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <sstream>

#include "support/text.h"
#include "trace/scratch_trace.h"
#include "trace/trace.h"

namespace luge::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kReports[] = {"info", "stats", "tree", "calls"};

class Reading : public ::testing::Test {
protected:
    Reading() { scratch_.play("0:main 1000:parse 2000:lex 2500:) 4000:) 5000:lex 5250:) 10000:)"); }

    // `around` is a shell command in which {} stands for luge and its arguments.
    ShellResult luge(const std::string& arguments, const std::string& around = "{}") {
        const std::string command =
            fmt::format("{} {} {}", LUGE_PROGRAM, arguments, scratch_.folder().string());
        return run_shell("unset COLUMNS NO_COLOR; " + fmt::format(fmt::runtime(around), command));
    }

    ScratchTrace scratch_;
};

TEST_F(Reading, StatsTable) {
    scratch_.finish();
    EXPECT_EQ(luge("stats --limit 2").out,
              R"(Self %     Self    Total  Calls     Mean      p50      p99      Max  Module  Name
 67.5%  6.75 µs  10.0 µs      1  10.0 µs  10.0 µs  10.0 µs  10.0 µs  app     main
 25.0%  2.50 µs  3.00 µs      1  3.00 µs  3.00 µs  3.00 µs  3.00 µs  app     parse

1 more row left out; --limit 0 shows all.
)");
}

TEST_F(Reading, StatsJson) {
    scratch_.finish();
    EXPECT_THAT(
        luge("stats --format json --sort calls --limit 1").out,
        HasSubstr(R"({"name": "lex", "kind": "function", "module": "app", "calls": 2, "timed_calls": 2, )"
                  R"("total_ns": 750, "self_ns": 750, "mean_ns": 375, "stddev_ns": 176.7766952966369, )"
                  R"("min_ns": 250, "max_ns": 500, "p50_ns": 250, "p99_ns": 500, "estimated": false)"));
}

TEST_F(Reading, TreeTableKeepsTheHeaviestPaths) {
    scratch_.finish();
    EXPECT_EQ(luge("tree -n 3").out, R"(Total %    Total     Self  Calls  Name
 100.0%  10.0 µs  6.75 µs      1  main
  30.0%  3.00 µs  2.50 µs      1  │ parse
   5.0%   500 ns   500 ns      1  │ │ lex

1 lighter path left out; --limit 0 shows all, and --under NAME one part.
)");
}

TEST_F(Reading, CallsInATimeRangeHaveTheirCallers) {
    scratch_.finish();
    EXPECT_EQ(luge("calls --from 4.5us").out, R"(       Start  Duration  Thread  Call
0.000000000s   10.0 µs     101  main
0.000005000s    250 ns     101  │ lex
)");
    EXPECT_THAT(luge("calls -n 1").out, HasSubstr("3 later calls left out; go on with --from 0.000001000s"));
}

TEST_F(Reading, CallsSuggestsNoStartThatWouldShowTheSameRows) {
    scratch_.play("20000:a 20000:b 20000:c 21000:) 21000:) 21000:)").finish();
    EXPECT_THAT(luge("calls --from 15us -n 2").out, HasSubstr("go on with a higher --limit"));
    EXPECT_THAT(luge("calls --from 20.5us -n 2").out, HasSubstr("go on with a higher --limit"));
}

TEST_F(Reading, LastTimesAnOpenCallOfAnEarlierBlockToTheEndOfAGrowingTrace) {
    scratch_.file().write(trace::Process{.pid = 100, .end = {.how = trace::ProcessEnd::How::kRunning}});
    scratch_.play("20000:hang").flush();
    scratch_.play("21000:tick 22000:)").flush();
    scratch_.play("90000:other 100000:)", 1).flush();
    EXPECT_THAT(luge("last --only hang --format json").out,
                AllOf(HasSubstr(R"("duration_ns": 80000)"), HasSubstr(R"("open_ns": 80000)")));
}

TEST_F(Reading, InfoSaysHowItEndedAndWhatIsMissing) {
    scratch_.file().write(trace::Process{
        .pid = 100, .command = {"app"}, .end = {.how = trace::ProcessEnd::How::kSignal, .signal = SIGSEGV}});
    scratch_.file().write(trace::Gap{.what = "a ring was overwritten", .lost_events = 12});
    scratch_.finish();
    EXPECT_THAT(luge("info").out,
                AllOf(HasSubstr("app was killed by SIGSEGV"), HasSubstr("overwritten (12 events lost)")));
    EXPECT_THAT(luge("info --format json").out,
                AllOf(HasSubstr(R"("end": {"how": "signal", "signal": "SIGSEGV"})"),
                      HasSubstr(R"("lost_events": 12)")));
}

TEST_F(Reading, EveryCommandWarnsOnceAboutDamage) {
    scratch_.flush();
    scratch_.play("20000:late 21000:)").finish();
    std::string bytes = read_bytes(scratch_.path());
    bytes[bytes.size() - sizeof(trace::BlockHeader) - 1] ^= 1;
    write_bytes(scratch_.path(), bytes);
    for (const std::string command : kReports) {
        const ShellResult result = luge(command + " --format json");
        EXPECT_EQ(result.status, 0);
        EXPECT_THAT(result.out, HasSubstr(R"("complete": false)")) << command;
        EXPECT_THAT(result.err, HasSubstr("damaged in 1 place")) << command;
        EXPECT_EQ(std::ranges::count(result.err, '\n'), 1) << command;
    }
    EXPECT_THAT(luge("export --format folded").out,
                AllOf(HasSubstr("main;parse;lex 500\n"), Not(HasSubstr("late"))));
}

TEST_F(Reading, AnyNameGivesValidJsonAndAHarmlessTableThatFits) {
    scratch_.track().enter(scratch_.name("=\"\x1b[2J\n\xff" + std::string(200, 'x')), 20000);
    scratch_.play("90000:)").finish();
    for (const std::string command : kReports) {
        EXPECT_EQ(luge(command + " --format json", "{} | python3 -m json.tool").status, 0) << command;
        EXPECT_THAT(luge(command + " --format csv").out, Not(HasSubstr("\"="))) << command;
        std::istringstream table(luge(command, "COLUMNS=60 {}").out);
        for (std::string line; std::getline(table, line);) {
            EXPECT_EQ(printable(line), line);
            EXPECT_LE(display_width(line), 60) << line;
        }
    }
    EXPECT_EQ(luge("export --format chrome", "{} | python3 -m json.tool").status, 0);
}

TEST_F(Reading, ColourOnlyOnATerminalThatWantsIt) {
    scratch_.finish();
    const std::string on_terminal = R"(TERM=xterm script -qec "{}" /dev/null </dev/null)";
    EXPECT_THAT(luge("stats", on_terminal).out, HasSubstr("\x1b[1m"));
    EXPECT_THAT(luge("stats", "NO_COLOR=1 " + on_terminal).out,
                AllOf(HasSubstr("parse"), Not(HasSubstr("\x1b"))));
    EXPECT_EQ(luge("export --format perfetto", on_terminal).status, 2);
}

TEST_F(Reading, AnExportOverItsLimitKeepsTheLongestCalls) {
    scratch_.finish();
    const ShellResult result = luge("export --format chrome --limit 2");
    EXPECT_THAT(result.out, AllOf(HasSubstr("parse"), Not(HasSubstr("lex"))));
    EXPECT_THAT(result.err, AllOf(HasSubstr("shorter than 503 ns"), HasSubstr("--limit 0")));
}

TEST_F(Reading, AClosedPipeEndsQuietly) {
    for (int call = 1; call < 20'000; call++) scratch_.play(fmt::format("{0}0000:f {0}0001:)", call));
    scratch_.finish();
    EXPECT_EQ(luge("calls --limit 0", "{} | head -1").err, "");
    EXPECT_EQ(luge("calls --limit 0", "trap '' PIPE; {} | head -1").err, "");
}

TEST_F(Reading, MistakesGetOneLineAndTheirStatus) {
    scratch_.finish();
    const std::tuple<const char*, int, const char*> cases[] = {
        {"stats --min-duration 10", 2, "--min-duration: the duration '10' needs a unit"},
        {"stats --format xml", 2, "choose one of table, csv, json"},
        {"stats --kinds functions", 2, "'functions' is not a kind"},
        {"stats --from 2us --to 1us", 2, "--from must be earlier"},
        {"stats --bogus", 2, "luge stats --help"},
        {"export", 2, "--format"},
        {"statistics", 2, "is not a command"},
        {"stats --min-duration 1s", 1, "lower --min-duration"},
        {"tree --callers prase", 1, "did you mean 'parse'?"},
        {"stats -o /dev/full", 1, "No space left"},
    };
    for (auto [arguments, status, message] : cases) {
        const ShellResult result = luge(arguments);
        EXPECT_EQ(result.status, status) << arguments;
        EXPECT_THAT(result.err, HasSubstr(message));
        EXPECT_EQ(std::ranges::count(result.err, '\n'), 1) << result.err;
    }
}

// A sample is never written again: it proves that traces which people have kept still read the same.
void expect_same_answers(const std::string& sample, std::string_view commands) {
    const ShellResult result =
        run_shell(fmt::format("cd '{}' && for command in {}; do {} $command --format csv {}; done", SAMPLES,
                              commands, LUGE_PROGRAM, sample));
    EXPECT_EQ(result.out, read_bytes(SAMPLES "/" + sample + ".expected"));
}

TEST(Sample, OfVersionOneReadsAsItAlwaysHas) {
    expect_same_answers("version-1", "info stats tree 'calls --skip tick'");
}

TEST(Sample, OfVersionOneWithEventsReadsAsItAlwaysHas) {
    expect_same_answers("version-1-events", "stats tree calls");
}

TEST(Sample, OfVersionOneWithCausesReadsAsItAlwaysHas) {
    expect_same_answers("version-1-causes", "'calls --kinds all' tree 'why handle'");
}

// OpenMP with sampled stacks, an OpenCL queue, and a flight recording.
TEST(Sample, OfVersionOneWithAdaptersReadsAsItAlwaysHas) {
    expect_same_answers("version-1-adapters", "info threads 'calls --kinds all'");
}

TEST(Sample, OfVersionOneWithRanksReadsAsItAlwaysHas) {
    expect_same_answers("version-1-ranks", "info ranks calls");
    const trace::Trace trace(SAMPLES "/version-1-ranks");
    EXPECT_THAT(trace.defects(), ::testing::IsEmpty());
    EXPECT_EQ(trace.files.at(0).recording.clock_id, trace.files.at(1).recording.clock_id);
    EXPECT_NE(trace.files[0].recording.clock_id, "");
}

// A counted function with chosen calls, time in libc, and a sleep.
TEST(Sample, OfVersionTwoReadsAsItAlwaysHas) {
    expect_same_answers("version-2", "info stats tree 'calls --skip step'");
    expect_same_answers("version-2-polled", "info stats tree");
}

// A profile-only recording, in which the sums of many ended threads are joined.
TEST(Sample, OfVersionTwoWithSumsReadsAsItAlwaysHas) {
    expect_same_answers("version-2-sums", "info stats tree");
}

// Two ranks with two threads each, whose events have their meanings stored.
TEST(Sample, OfVersionTwoWithAdaptersReadsAsItAlwaysHas) {
    expect_same_answers("version-2-adapters", "ranks threads calls");
}

// The heap's paths, events and totals, and of a profile-only recording its state.
TEST(Sample, OfVersionTwoWithAHeapReadsAsItAlwaysHas) {
    expect_same_answers("version-2-heap", "heap 'heap --pool malloc'");
    expect_same_answers("version-2-heap-sums", "heap");
}

}  // namespace
}  // namespace luge::testing
