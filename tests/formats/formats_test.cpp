// Each format's contents. The timelines are read back by Perfetto's own engine.
#include <gmock/gmock.h>

#include <sstream>

#include "formats/exporters.h"
#include "formats/sample_trace.h"
#include "formats/statistics_csv.h"
#include "trace/arguments.h"
#include "trace/random_run.h"

namespace luge::testing {
namespace {

using analysis::Selection;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;
using trace::Nanos;

std::vector<std::string> lines_of(const std::string& text) {
    std::vector<std::string> lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    return lines;
}

class Export : public ::testing::Test {
protected:
    formats::Exported write(const formats::Exporter& exporter, const std::filesystem::path& folder,
                            analysis::Filter filter = {}, const formats::ExportOptions& options = {}) {
        const trace::Trace trace(folder);
        Output output(path_);
        formats::Exported exported = exporter.write(
            Selection(trace, std::move(filter), Selection::Ends::kEverywhere), options, output);
        output.flush();
        return exported;
    }

    ScratchFolder scratch_;
    std::string path_ = scratch_.path() / "exported";
};

TEST_F(Export, FoldedLinesCannotBeBrokenByNames) {
    const formats::Exporter folded{.write = formats::write_folded};
    ScratchTrace scratch;
    scratch.play("0:main").track().enter(scratch.name("a;b\n1"), 10);
    scratch.play("40:) 40:idle 40:) 100:)").finish();
    write(folded, scratch.folder());
    EXPECT_EQ(read_bytes(path_), "main 70\nmain;a\\x3bb\\x0a1 30\n");
    write(folded, scratch.folder(), {}, {.count_calls = true});
    EXPECT_EQ(read_bytes(path_), "main 1\nmain;a\\x3bb\\x0a1 1\nmain;idle 1\n");
}

constexpr std::string_view kRocprofExample =
    "0:solve 1000000:) 1000000:solve 4000000:) 4000000:solve 6500000:) 7000000:io 7020000:) 7020000:io "
    "7032000:) 8000000:tick 8000300:) 9000000:mark 9000000:) 9000000:mark 9000000:)";

std::string rocprof_statistics(std::string_view events) {
    ScratchTrace scratch;
    const trace::Trace trace(scratch.play(events).finish());
    const std::string prefix = scratch.folder() / "run";
    formats::write_rocprof(Selection(trace, {}, Selection::Ends::kEverywhere), {}, prefix);
    return read_bytes(prefix + "_function_stats.csv") + read_bytes(prefix + "_domain_stats.csv");
}

TEST(Rocprof, StatisticsAreThoseOfRocprofByteForByte) {
    EXPECT_EQ(rocprof_statistics(kRocprofExample),
              R"("Name","Calls","TotalDurationNs","AverageNs","Percentage","MinNs","MaxNs","StdDev"
"solve",3,6500000,2166666.666667,99.51,1000000,3000000,1040832.999733
"io",2,32000,16000.000000,0.4899,12000,20000,5656.854249
"tick",1,300,300.000000,4.593e-03,300,300,0.00000000e+00
"mark",2,0,0.00000000e+00,0.000e+00,0,0,0.00000000e+00
"Name","Calls","TotalDurationNs","AverageNs","Percentage","MinNs","MaxNs","StdDev"
"FUNCTION",8,6532300,816537.500000,100.00,0,3000000,1248809.500441
)");
}

TEST(Rocprof, TheDeviationOfNearlyEqualHoursIsRight) {
    EXPECT_THAT(
        rocprof_statistics(
            "0:f 3600000000000:) 3600000000000:f 7200000000001:) 7200000000001:f 10800000000003:)"),
        HasSubstr(
            R"("f",3,10800000000003,3600000000001.000000,100.00,3600000000000,3600000000002,1.000000)"));
}

TEST_F(Export, StatisticsStartWithTheColumnsOfRocprof) {
    ScratchTrace scratch;
    const trace::Trace trace(scratch.play(kRocprofExample).finish());
    Output output(path_);
    formats::write_statistics_csv(trace, analysis::compute_statistics(Selection(trace, {})).rows, output);
    output.flush();
    EXPECT_THAT(
        lines_of(read_bytes(path_)),
        ElementsAre(
            StartsWith(
                R"("Name","Calls","TotalDurationNs","AverageNs","Percentage","MinNs","MaxNs","StdDev",)"),
            StartsWith(R"("solve",3,6500000,2166666.666667,99.51,1000000,3000000,1040832.999733,)"),
            StartsWith(R"("io",2,32000,16000.000000,0.4899,12000,20000,5656.854249,)"),
            R"("tick",1,300,300.000000,4.593e-03,300,300,0.00000000e+00,"function","app",1,300,300,300,300,0,0,0,,,,,)",
            StartsWith(R"("mark",2,0,0.00000000e+00,0.000e+00,0,0,0.00000000e+00,)")));
}

class InPerfetto : public Export, public ::testing::WithParamInterface<size_t> {
protected:
    void SetUp() override {
        static const ShellResult installed = run_shell(PERFETTO_QUERY " --install");
        constexpr int kUnavailable = 77;
        if (installed.status == kUnavailable) GTEST_SKIP() << installed.err;
        ASSERT_EQ(installed.status, 0) << installed.err;
    }

    static const formats::Exporter& exporter() { return formats::kExporters[GetParam()]; }

    // Most mistakes in a file are silent, so this also returns a row for each that the engine counted.
    std::vector<std::string> rows(const std::string& query) {
        const ShellResult result = run_shell(fmt::format(
            R"({} {} "{}" "select name, value from stats where value > 0 and (severity != 'info' or )"
            R"(name in ('track_event_tokenizer_errors', 'tokenizer_skipped_packets')) ")",
            PERFETTO_QUERY, path_, query));
        EXPECT_EQ(result.status, 0) << result.err;
        std::vector<std::string> lines = lines_of(result.out);
        std::erase(lines, "name\tvalue");
        if (!lines.empty()) lines.erase(lines.begin());
        return lines;
    }
};

TEST_P(InPerfetto, RandomRunsComeBackSliceForSlice) {
    for (unsigned seed = 0; seed < 2; seed++) {
        const RandomRun run(seed, false);
        std::vector<std::string> expected;
        for (const TrueCall& call : run.calls) {
            const std::string lane =
                call.stack == 0 ? fmt::format("thread{}", call.track) : fmt::format("fiber {}", call.stack);
            expected.push_back(fmt::format("{}\t{}\t{}\t{}\t{}\tapp\t{}", call.start, call.end - call.start,
                                           call.callers.size(), call.name, lane,
                                           trace::outcome_name(call.outcome)));
        }
        EXPECT_EQ(write(exporter(), run.folder()).calls, expected.size());
        std::vector<std::string> found = rows(
            "select ts, dur, depth, s.name, coalesce(thread.name, track.name), category, "
            "coalesce(extract_arg(arg_set_id, 'debug.ending'), extract_arg(arg_set_id, 'args.ending'), "
            "'returned') "
            "from (select * from slice) s join track on track.id = s.track_id "
            "left join (select id, utid from thread_track) t on t.id = s.track_id "
            "left join (select utid, name from thread) thread using (utid)");
        std::ranges::sort(expected);
        std::ranges::sort(found);
        EXPECT_EQ(found, expected) << "seed " << seed;
    }
}

TEST_P(InPerfetto, ATimeRangeCutsSlicesAndNamesStayText) {
    ScratchTrace scratch;
    scratch.play("0:main 10:early 20:)").track().enter(scratch.name("say \"µ\"\\\xff"), 150);
    write(exporter(), scratch.play("900:) 1000:)").finish(), {.from = 100, .to = 200});
    EXPECT_THAT(
        rows("select ts, dur, s.name, tid, pid, p.name from slice s join thread_track t on t.id = s.track_id "
             "join thread using (utid) join process p using (upid) order by ts"),
        ElementsAre("100\t100\tmain\t101\t100\tapp", "150\t50\tsay \"µ\"\\\\xff\t101\t100\tapp"));
}

TEST_P(InPerfetto, RecursionStaysUnderTheDepthLimit) {
    ScratchTrace scratch;
    for (Nanos time = 0; time < 300; time++) scratch.track().enter(scratch.name("dive"), time);
    for (Nanos time = 300; time < 600; time++) scratch.track().exit(time);
    EXPECT_THAT(write(exporter(), scratch.finish()).remarks, ElementsAre(HasSubstr("left out 50 calls")));
    EXPECT_THAT(rows("select count(*), max(depth), min(dur) from slice"), ElementsAre("250\t249\t101"));
}

TEST_P(InPerfetto, ManyPacketsAndTheSameIdsOnTwoHosts) {
    ScratchTrace scratch;
    const trace::NameId name = scratch.name("f");
    for (Nanos time = 0; time < 400'000; time += 10) {
        scratch.track().enter(name, time);
        scratch.track().exit(time + 7);
    }
    ScratchTrace elsewhere({.recording = {.host = "there", .realtime_start = 1}});
    elsewhere.play("5:g 25:)").finish();
    std::filesystem::copy(elsewhere.path(), scratch.finish() / "there.luge");
    EXPECT_THAT(write(exporter(), scratch.folder()).remarks, IsEmpty());
    EXPECT_THAT(
        rows("select count(*), sum(dur), max(ts), max(depth) from slice group by track_id order by 1"),
        ElementsAre("1\t20\t5\t0", "40000\t280000\t399990\t0"));
}

TEST_P(InPerfetto, EventsKeepTheirArgumentsCountersAndFlows) {
    ScratchTrace scratch;
    write(exporter(), write_sample_trace(scratch), {.keeps_instants = true, .with_annotations = true});
    EXPECT_THAT(
        rows(
            "select ts, dur, depth, replace(s.name, char(10), '|') || coalesce((select group_concat(' ' || "
            "substr(key, instr(key, '.') + 1) || '=' || replace(display_value, char(10), '|'), '') from "
            "(select * from args "
            "where arg_set_id = s.arg_set_id and key not like '%utid' order by key)), '') from slice s where "
            "s.name != 'job' "
            "union all select ts, value, 'counter', substr(t.name, 1, 5) || ' of ' || pid from counter "
            "join process_counter_track t on t.id = track_id join process using (upid) "
            "union all select a.ts, b.ts, 'flow', a.name from flow join slice a on a.id = slice_out "
            "join slice b on b.id = slice_in order by 1"),
        ElementsAre("0\t1000\t0\tmain", "100\t300\t1\tload file=a.txt rows=12",
                    "120\t730\t0\trequest thread=101", "200\t100\t2\tread fd=3 into=0x10", "310\t0\t2\tready",
                    "320\t0\t2\tpacket data=00ff10", "330\t0\t2\thit who==a\"b\",c|<i>&µ\\xff x=-1 y=2.5",
                    "340\t1.5\tcounter\tdepth of 100", "350\t380\tflow\tjob",
                    "360\t540\t0\twork ending=unfinished", "380\t800\tflow\tjob",
                    "390\t-2\tcounter\tdepth of 100", "500\t40\t1\topen", "520\t80\t0\tsession",
                    "560\t20\t1\tquery", "700\t50\t1\t=a\"b\",c|<i>&µ\\xff"));
    const bool has_child_tracks = exporter().name == "perfetto";
    EXPECT_THAT(rows("select coalesce(t.name, thread.name), tid = 101 from slice s join thread_track t on "
                     "t.id = track_id "
                     "join thread using (utid) where s.name = 'session'"),
                ElementsAre(fmt::format("phases of thread 101\t{:d}", has_child_tracks)));
}

TEST_P(InPerfetto, HugeArgumentsAreCutAndMarked) {
    ScratchTrace scratch;
    std::string note;
    for (const char* key : {"a", "b", "c", "d", "e"})
        trace::append_argument(note, {key, trace::Blob{std::string(70'000, 1)}});
    scratch.play("0:main").track().instant(scratch.name("big"), note, 5);
    write(exporter(), scratch.play("9:)").finish());
    EXPECT_THAT(rows("select ts, count(*), length(string_value), substr(string_value, -28) from slice "
                     "join args using (arg_set_id) where name = 'big'"),
                ElementsAre("5\t5\t131098\t01... (cut from 70000 bytes)"));
}

INSTANTIATE_TEST_SUITE_P(Timelines, InPerfetto, ::testing::Values(0, 1),
                         [](const auto& each) { return std::string(formats::kExporters[each.param].name); });

}  // namespace
}  // namespace luge::testing
