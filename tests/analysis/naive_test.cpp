// Every analysis, under random filters, against the plainest way to work out the same from a random run.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/call_census.h"
#include "analysis/call_stream.h"
#include "analysis/statistics.h"
#include "trace/random_run.h"

namespace luge::testing {
namespace {

using namespace analysis;
using trace::Outcome;

constexpr unsigned kSeeds = 200;

struct Sums {
    uint64_t calls = 0;
    uint64_t total_ns = 0;
    uint64_t self_ns = 0;

    bool operator==(const Sums&) const = default;
    friend std::ostream& operator<<(std::ostream& stream, const Sums& sums) {
        return stream << sums.calls << " calls, total " << sums.total_ns << ", self " << sums.self_ns;
    }
};

class Scenario {
public:
    // A dropped call changes its callees' paths halfway, which the naive side cannot follow for `under`.
    explicit Scenario(unsigned seed) : run(seed, seed % 5 != 0), trace(run.folder()) {
        std::mt19937_64 random(seed);
        if (seed % 5 == 0) filter.under = {"f1"};
        if (random() % 3 == 0) filter.skip = {"f0"};
        if (random() % 3 == 0) filter.from = random() % (run.now / 2);
        if (random() % 3 == 0) filter.to = run.now / 2 + random() % (run.now / 2);
        if (random() % 3 == 0) filter.min_duration = 1 + random() % 3000;
        if (random() % 3 == 0) filter.threads = {"102"};
    }

    bool passes(size_t index) const {
        const TrueCall& call = run.calls[index];
        auto is_root = [&](size_t each) { return run.calls[each].name == "f1"; };
        if (!filter.skip.empty() && call.name == "f0") return false;
        if (!filter.under.empty() && !is_root(index) && std::ranges::none_of(call.callers, is_root))
            return false;
        return filter.min_duration == 0 ||
               (call.running >= filter.min_duration && call.outcome != Outcome::kDropped);
    }
    bool has_track(trace::TrackId track) const { return filter.threads.empty() || track == 1; }
    bool is_counted(size_t index) const {
        const TrueCall& call = run.calls[index];
        return passes(index) && !call.inherited && has_track(call.track) &&
               call.start >= filter.from.value_or(0) && call.start < filter.to.value_or(INT64_MAX);
    }
    uint64_t length_of(const Stretch& stretch) const {
        const Nanos length = std::min(stretch.to, filter.to.value_or(INT64_MAX)) -
                             std::max(stretch.from, filter.from.value_or(0));
        return has_track(stretch.track) ? std::max<Nanos>(length, 0) : 0;
    }
    std::string path_of(const std::vector<size_t>& calls) const {
        std::string path;
        for (size_t call : calls) path += passes(call) ? ";" + run.calls[call].name : "";
        return path;
    }

    RandomRun run;
    trace::Trace trace;
    Filter filter;
};

void drop_empty(std::map<std::string, Sums>& rows) {
    std::erase_if(rows, [](const auto& row) { return row.second == Sums(); });
}

void expect_distribution(const Distribution& distribution, std::vector<uint64_t> values) {
    ASSERT_EQ(distribution.count(), values.size());
    if (values.empty()) return;
    std::ranges::sort(values);
    const auto count = static_cast<double>(values.size());
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    double squares = 0;
    for (uint64_t value : values) squares += std::pow(static_cast<double>(value) - mean, 2);
    EXPECT_EQ(distribution.min(), values.front());
    EXPECT_EQ(distribution.max(), values.back());
    EXPECT_DOUBLE_EQ(distribution.mean(), mean);
    EXPECT_NEAR(distribution.deviation(), count > 1 ? std::sqrt(squares / (count - 1)) : 0, 1e-4);
    for (const size_t percent : {1, 50, 90, 99}) {
        const auto exact = static_cast<double>(values[(percent * values.size() + 99) / 100 - 1]);
        EXPECT_NEAR(static_cast<double>(distribution.percentile(percent)), exact, exact * 0.016);
    }
}

TEST(AgainstNaive, Statistics) {
    for (unsigned seed = 0; seed < kSeeds && !HasFailure(); seed++) {
        SCOPED_TRACE(seed);
        const Scenario scenario(seed);
        const std::vector<TrueCall>& calls = scenario.run.calls;
        std::map<std::string, Sums> expected;
        std::map<std::string, std::vector<uint64_t>> durations;
        for (size_t call = 0; call < calls.size(); call++) {
            if (!scenario.is_counted(call)) continue;
            expected[calls[call].name].calls++;
            if (calls[call].outcome != Outcome::kDropped)
                durations[calls[call].name].push_back(calls[call].running);
        }
        for (const Stretch& stretch : scenario.run.stretches) {
            std::set<std::string> names;
            for (size_t call : stretch.open) {
                if (!scenario.passes(call)) continue;
                names.insert(calls[call].name);
                if (call == stretch.open.back())
                    expected[calls[call].name].self_ns += scenario.length_of(stretch);
            }
            for (const std::string& name : names) expected[name].total_ns += scenario.length_of(stretch);
        }
        drop_empty(expected);

        std::map<std::string, Sums> found;
        for (const NameStatistics& row :
             compute_statistics(Selection(scenario.trace, scenario.filter)).rows) {
            const std::string& name = scenario.trace.names[row.name].text;
            found[name] = {row.calls, row.total_ns, row.self_ns};
            expect_distribution(row.durations, durations[name]);
        }
        EXPECT_EQ(found, expected);
    }
}

TEST(AgainstNaive, Tree) {
    for (unsigned seed = 0; seed < kSeeds && !HasFailure(); seed++) {
        const Scenario scenario(seed);
        std::map<std::string, Sums> expected;
        for (size_t index = 0; index < scenario.run.calls.size(); index++) {
            const TrueCall& call = scenario.run.calls[index];
            expected[scenario.path_of(call.callers) + ";" + call.name].calls += scenario.is_counted(index);
        }
        for (const Stretch& stretch : scenario.run.stretches) {
            std::string path = scenario.path_of(stretch.open);
            if (!path.empty() && scenario.passes(stretch.open.back()))
                expected[path].self_ns += scenario.length_of(stretch);
            for (; !path.empty(); path.resize(path.rfind(';')))
                expected[path].total_ns += scenario.length_of(stretch);
        }

        const CallTree tree = build_profile(Selection(scenario.trace, scenario.filter)).tree;
        std::map<std::string, Sums> found;
        std::vector<std::string> paths(tree.size());
        tree.walk([&](NodeId id, uint32_t) {
            paths[id] = paths[tree[id].parent] + ";" + scenario.trace.names[tree[id].name].text;
            found[paths[id]] = {tree[id].sums.calls, tree[id].sums.total_ns, tree[id].sums.self_ns};
        });
        drop_empty(expected);
        drop_empty(found);
        EXPECT_EQ(found, expected) << "seed " << seed;
    }
}

TEST(AgainstNaive, CallsInOrder) {
    using Row = std::tuple<Nanos, std::string, trace::TrackId, size_t, Nanos>;
    for (unsigned seed = 0; seed < kSeeds && !HasFailure(); seed++) {
        const Scenario scenario(seed);
        const std::vector<TrueCall>& calls = scenario.run.calls;
        auto is_shown = [&](size_t call) {
            return scenario.passes(call) && calls[call].outcome != Outcome::kDropped;
        };
        std::vector<Row> expected;
        uint64_t counted = 0;
        for (size_t index = 0; index < calls.size(); index++) {
            const TrueCall& call = calls[index];
            counted += scenario.is_counted(index);
            if (scenario.is_counted(index) && is_shown(index))
                expected.emplace_back(call.start, call.name, call.track,
                                      std::ranges::count_if(call.callers, is_shown), call.running);
        }

        const Selection selection(scenario.trace, scenario.filter, Selection::Ends::kEverywhere);
        // So little room that blocks must be decoded again.
        CallStream stream(selection, "", seed % 2 == 0 ? 4 : CallStream::kBufferedCalls);
        std::vector<Row> found;
        size_t carried_in = 0;
        while (const Call* call = stream.next()) {
            carried_in += !call->begins && !call->inherited;
            if (call->begins)
                found.emplace_back(call->start, scenario.trace.names[call->name].text, call->track,
                                   call->depth, call->duration());
        }
        EXPECT_EQ(found, expected) << "seed " << seed;
        EXPECT_EQ(count_calls(selection), counted) << "seed " << seed;
        if (!scenario.filter.from && scenario.filter.threads.empty()) {
            EXPECT_EQ(carried_in, 0) << "seed " << seed;
        }
    }
}

}  // namespace
}  // namespace luge::testing
