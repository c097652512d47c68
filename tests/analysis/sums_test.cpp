// A trace's sums must give the profile that its events give, wherever the recorder has cut them.
#include <fcntl.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "analysis/profile/summed_copy.h"
#include "analysis/statistics.h"
#include "trace/block.h"
#include "trace/folder.h"
#include "trace/random_run.h"
#include "trace/varint.h"

namespace luge::analysis {
namespace {

namespace fs = std::filesystem;

constexpr Nanos kSettledNs = 1'200'000'000;  // as in summed_copy.cpp

// Sums the file at each of the times, as if it were still growing, and at its end.
void sum_in_steps(const fs::path& source, const fs::path& path, const std::vector<Nanos>& times) {
    std::string bytes = testing::read_bytes(source);
    const std::string end = bytes.substr(bytes.size() - sizeof(trace::BlockHeader));
    bytes.resize(bytes.size() - end.size());
    for (size_t step = 0; step <= times.size(); step++) {
        testing::write_bytes(path, step < times.size() ? bytes : bytes + end);
        const auto file = std::make_shared<const File>(File::open(path, O_RDONLY));
        copy_as_sums({file, file->size(), (step < times.size() ? times[step] : 0) + kSettledNs},
                     trace::partial_path(path));
        bytes = testing::read_bytes(trace::partial_path(path));
        fs::rename(trace::partial_path(path), path);
    }
}

std::map<std::string, CallSums> by_path(const trace::Trace& trace, const CallTree& tree) {
    std::vector<std::string> paths(tree.size());
    std::map<std::string, CallSums> all;
    for (NodeId id = 1; id < tree.size(); id++)
        all[paths[id] = paths[tree[id].parent] + ";" + trace.names[tree[id].name].text].add(tree[id].sums);
    return all;
}

std::vector<std::string> durations_of(const trace::Trace& trace, const Profile& profile) {
    std::vector<std::string> lines;
    for (const NameStatistics& row : statistics_of(profile, trace).rows) {
        if (row.timed_calls == 0) continue;
        const Distribution& all = row.durations;
        lines.push_back(fmt::format("{} {} {} {} {} {} {:.3f}", trace.names[row.name].text, row.calls,
                                    row.timed_calls, all.sum(), all.max(), all.percentile(90),
                                    all.deviation()));
    }
    std::ranges::sort(lines);
    return lines;
}

void expect_same_profile(const fs::path& folder, const Filter& filter, int cuts) {
    const trace::Trace events(folder);
    std::vector<Nanos> times;
    for (int cut = 1; cut <= cuts; cut++) times.push_back(events.end * cut / (cuts + 1));
    const testing::ScratchFolder scratch;
    sum_in_steps(trace::trace_files(folder).front(), scratch.path() / "sums.luge", times);
    const trace::Trace sums(scratch.path());
    ASSERT_TRUE(sums.is_profile_only() && sums.event_blocks.empty());
    EXPECT_EQ(sums.defects(), events.defects());

    const Profile expected = build_profile(Selection(events, filter));
    const Profile found = build_profile(Selection(sums, filter));
    EXPECT_EQ(durations_of(sums, found), durations_of(events, expected));
    const std::map<std::string, CallSums> found_paths = by_path(sums, found.tree);
    const std::map<std::string, CallSums> expected_paths = by_path(events, expected.tree);
    ASSERT_EQ(found_paths.size(), expected_paths.size());
    for (const auto& [path, wanted] : expected_paths) {
        SCOPED_TRACE(path);
        const CallSums& own = found_paths.at(path);
        // Shares are rounded in the order of the paths.
        auto expect_near = [](uint64_t one, uint64_t other) {
            EXPECT_LE(std::max(one, other) - std::min(one, other), 100U);
        };
        expect_near(own.total_ns, wanted.total_ns);
        expect_near(own.self.cpu_ns, wanted.self.cpu_ns);
        expect_near(own.self.blocked_ns, wanted.self.blocked_ns);
        expect_near(own.self.idle_ns, wanted.self.idle_ns);
        EXPECT_EQ(own.calls - own.counted_calls, wanted.calls - wanted.counted_calls);
        EXPECT_EQ(own.samples, wanted.samples);
    }
}

TEST(Sums, OfRealRecordingsGiveTheProfileOfTheirEvents) {
    for (const char* sample : {"/version-2", "/version-2-polled", "/version-1-causes"}) {
        for (int cuts : {0, 1, 9}) {
            SCOPED_TRACE(fmt::format("{} in {} cuts", sample, cuts));
            expect_same_profile(std::string(SAMPLES) + sample, {}, cuts);
        }
    }
}

TEST(Sums, OfRandomRunsWithFibersGiveTheProfileOfTheirEvents) {
    for (unsigned seed = 1; seed <= 12; seed++) {
        SCOPED_TRACE(seed);
        const testing::RandomRun run(seed);
        expect_same_profile(run.folder(), {}, static_cast<int>(seed));
    }
}

TEST(Sums, CanBeChosenByThreadAndName) {
    testing::ScratchTrace scratch({.block_events = 4});
    scratch.play("10:main 20:parse 30:) 40:parse 70:) 80:emit 90:) 100:)")
        .play("15:work 25:parse 45:) 95:)", 1);
    const fs::path& folder = scratch.finish(100);
    expect_same_profile(folder, {.threads = {"102"}}, 3);
    expect_same_profile(folder, {.skip = {"parse"}}, 3);
    expect_same_profile(folder, {.under = {"emit"}}, 3);
}

TEST(Sums, ThatMakeNoSenseAreDamage) {
    const std::vector<NameId> names = {0, 1};
    auto read_back = [&](const trace::Sums& sums) {
        std::string block;
        append_sums_block(block, {}, sums, names);
        return trace::read_sums(std::string_view(block).substr(sizeof(trace::BlockHeader)), names);
    };
    const trace::Sums::Samples samples{.path = 1, .frame = 1, .count = 1, .weight_ns = 1};
    EXPECT_EQ(read_back({.paths = {{0, 1}}, .frames = {{0, 1}}, .samples = {samples}}).samples.size(), 1U);
    EXPECT_THROW(read_back({.paths = {{1, 1}}}), trace::DamagedBlock);
    EXPECT_THROW(read_back({.frames = {{0, 1}}, .samples = {samples}}), trace::DamagedBlock);
    EXPECT_THROW(read_back({.paths = {{0, 1}}, .samples = {samples}}), trace::DamagedBlock);
    EXPECT_THROW(read_back({.durations = {{.name = 1}}}), trace::DamagedBlock);
    EXPECT_THROW(read_back({.durations = {{.name = 1, .buckets = {{5, 1}, {4, 1}}}}}), trace::DamagedBlock);
}

}  // namespace
}  // namespace luge::analysis
