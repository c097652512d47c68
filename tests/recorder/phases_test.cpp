// Random programs start and stop phases in any order, among calls that nest. Statistics, the list of calls
// and the timeline must each have every call once, with its own start and end.
#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <set>

#include "analysis/statistics.h"
#include "formats/timeline.h"
#include "recorder/stacks/stack_builder.h"
#include "trace/scratch_trace.h"

namespace luge::recorder {
namespace {

using trace::Nanos;

constexpr uint32_t kFunctions = 3;
constexpr uint32_t kNames = 6;  // the rest are phases

using Interval = std::tuple<std::string, Nanos, Nanos>;

struct NoJumps : JumpTargets {
    bool is_inside(uint32_t /*function*/, uint32_t /*target*/) const override { return false; }
    bool leads_to(uint32_t /*caller*/, uint32_t /*target*/, uint32_t /*callee*/) const override {
        return false;
    }
};

class RandomProgram {
public:
    explicit RandomProgram(unsigned seed)
        : random_(seed),
          builder_(trace::TrackWriter(scratch_.file(), 0, 1, seed % 2 == 0 ? 7 : 1000), jumps_) {
        scratch_.track(0);
        for (trace::NameId name = 0; name < kNames; name++) describe(name, false);
        for (int step = 0; step < 300; step++) act();
        builder_.close_all(advance());
        while (!open_.empty()) close(open_.size() - 1);
        builder_.writer().flush();
        for (trace::NameId name : builder_.take_crossings()) describe(name, true);
        folder = scratch_.finish(now_);
    }

    std::filesystem::path folder;
    std::multiset<Interval> calls;
    std::map<std::string, uint64_t> self_ns;

private:
    void describe(trace::NameId name, bool crosses) {
        scratch_.file().write(
            trace::Name{.id = name,
                        .kind = name < kFunctions ? trace::Kind::kFunction : trace::Kind::kPhase,
                        .text = std::to_string(name),
                        .crosses = crosses});
    }

    Nanos advance() {
        const auto elapsed = static_cast<Nanos>(1 + random_() % 400);
        if (!open_.empty()) self_ns[std::to_string(open_.back().first)] += elapsed;
        return now_ += elapsed;
    }

    void close(size_t index) {
        calls.emplace(std::to_string(open_[index].first), open_[index].second, now_);
        open_.erase(open_.begin() + static_cast<ptrdiff_t>(index));
    }

    void close_innermost(auto matches) {
        for (size_t index = open_.size(); index-- > 0;)
            if (matches(open_[index].first)) return close(index);
    }

    void act() {
        const trace::NameId name = random_() % kNames;
        const bool opens = random_() % 100 < 45;
        advance();
        if (random_() % 30 == 0) return builder_.resume(0, builder_.park(now_), now_);
        if (opens) open_.emplace_back(name, now_);
        if (name >= kFunctions && opens) {
            builder_.start_phase(name, now_);
        } else if (name >= kFunctions) {
            builder_.stop_phase(name, now_);
            close_innermost([&](trace::NameId each) { return each == name; });
        } else if (opens) {
            builder_.enter(name, name, stack_ -= 64, now_);
        } else if (!builder_.calls().empty()) {
            builder_.exit(std::exchange(stack_, stack_ + 64), now_);
            close_innermost([](trace::NameId each) { return each < kFunctions; });
        }
    }

    std::mt19937_64 random_;
    testing::ScratchTrace scratch_;
    NoJumps jumps_;
    StackBuilder builder_;
    std::vector<std::pair<trace::NameId, Nanos>> open_;
    uint64_t stack_ = 1 << 30;
    Nanos now_ = 0;
};

struct SliceList : formats::TimelineSink {
    explicit SliceList(const trace::Trace& read) : trace(read) {}

    void add_process(const trace::ProcessInfo& /*process*/, int64_t /*pid*/) override {}
    void add_lane(const formats::TimelineLane& /*lane*/) override { open.emplace_back(); }
    void begin(const formats::TimelineLane& lane, Nanos time, const analysis::Call& call) override {
        open[lane.id].emplace_back(trace.names[call.name].text, time, 0);
        EXPECT_TRUE(lane.is_thread || trace.names[call.name].is_phase());
    }
    void end(const formats::TimelineLane& lane, Nanos time, const formats::Slice& /*slice*/) override {
        std::get<2>(open[lane.id].back()) = time;
        slices.insert(open[lane.id].back());
        open[lane.id].pop_back();
    }

    void instant(const formats::TimelineLane& /*lane*/, Nanos /*time*/,
                 const analysis::Call& /*call*/) override {
        ADD_FAILURE() << "no name has that role";
    }

    const trace::Trace& trace;
    std::vector<std::vector<Interval>> open;
    std::multiset<Interval> slices;
};

TEST(Phases, ThatCrossCallsAreWholeInTheTimeline) {
    for (unsigned seed = 0; seed < 100; seed++) {
        const RandomProgram program(seed);
        const trace::Trace trace(program.folder);
        SliceList list(trace);
        formats::write_timeline(analysis::Selection(trace, {}, analysis::Selection::Ends::kEverywhere), {},
                                list);
        ASSERT_EQ(list.slices, program.calls) << "seed " << seed;
    }
}

TEST(Phases, ThatCrossCallsAreCountedAndMeasuredOnce) {
    using Ends = analysis::Selection::Ends;
    for (unsigned seed = 0; seed < 100; seed++) {
        const RandomProgram program(seed);
        std::map<std::string, std::pair<uint64_t, uint64_t>> expected;
        for (const auto& [name, start, end] : program.calls) {
            expected[name].first++;
            expected[name].second += end - start;
        }
        const trace::Trace trace(program.folder);
        const analysis::Selection selection(trace, {}, seed % 4 < 2 ? Ends::kEverywhere : Ends::kWhereNeeded);
        decltype(expected) found;
        for (const analysis::NameStatistics& row : analysis::compute_statistics(selection).rows) {
            const std::string& name = trace.names[row.name].text;
            found[name] = {row.calls, row.durations.sum()};
            EXPECT_EQ(row.self_ns, program.self_ns.at(name));
        }
        ASSERT_EQ(found, expected) << "seed " << seed;

        const analysis::CallTree tree = analysis::build_profile(selection).tree;
        uint64_t in_tree = 0;
        tree.walk([&](analysis::NodeId id, uint32_t) { in_tree += tree[id].sums.calls; });
        ASSERT_EQ(in_tree, program.calls.size()) << "seed " << seed;
    }
}

}  // namespace
}  // namespace luge::recorder
