// Viewports and searches through the index, against the plainest way to work out the same from a random run.
#include <gtest/gtest.h>

#include <algorithm>

#include "analysis/timeline/call_details.h"
#include "analysis/timeline/viewport.h"
#include "trace/random_run.h"

namespace luge::testing {
namespace {

using namespace analysis::timeline;

constexpr unsigned kSeeds = 120;
constexpr uint64_t kLeafCost = 300;  // two blocks
constexpr int kQuestions = 12;

// A time during which a call is shown in one row.
struct Stay {
    Nanos from = 0;
    Nanos to = 0;
    size_t call = 0;
};

class Scenario {
public:
    explicit Scenario(unsigned seed) : random(seed), run(seed, false), trace(run.folder()) {
        // One that is never built answers from the events alone.
        if (seed % 4 != 0) index.build();
    }

    LaneId lane_of(const TrueCall& call) const {
        return call.stack == 0 ? LaneId{LaneId::Type::kTrack, call.track}
                               : LaneId{.type = LaneId::Type::kFiber, .fiber = call.stack};
    }

    // With a name, only of its calls and their callees.
    std::map<RowId, std::vector<Stay>> stays(std::string_view under = {}) const {
        std::map<RowId, std::vector<Stay>> rows;
        for (const Stretch& stretch : run.stretches) {
            std::span<const size_t> open = stretch.open;
            while (!under.empty() && !open.empty() && run.calls[open[0]].name != under)
                open = open.subspan(1);
            for (uint32_t depth = 0; depth < open.size(); depth++) {
                const size_t call = open[depth];
                std::vector<Stay>& row = rows[{lane_of(run.calls[call]), depth}];
                if (!row.empty() && row.back().call == call && row.back().to == stretch.from)
                    row.back().to = stretch.to;
                else
                    row.push_back({stretch.from, stretch.to, call});
            }
        }
        return rows;
    }

    Nanos any_time() { return static_cast<Nanos>(random() % run.now); }

    std::mt19937_64 random;
    RandomRun run;
    trace::Trace trace;
    Index index{trace, {}, kLeafCost};
};

void expect_row(const Scenario& scenario, const Scale& scale, std::span<const Stay> stays,
                std::span<const Piece> drawn) {
    auto is_of = [&](const Piece& piece, const Stay& stay) {
        return piece.from >= stay.from && piece.to <= stay.to &&
               scenario.trace.names[piece.name].text == scenario.run.calls[stay.call].name;
    };
    for (const Piece& piece : drawn) {
        EXPECT_TRUE(std::ranges::any_of(stays, [&](const Stay& stay) { return is_of(piece, stay); }))
            << "no call is there from " << piece.from << " to " << piece.to;
    }
    const Nanos first_cell = scale.from >> scale.shift;
    const Nanos last_cell = scale.to >> scale.shift;
    EXPECT_LE(std::ssize(drawn), last_cell - first_cell + 4);

    std::map<Nanos, Stay> longest;
    for (const Stay& stay : stays) {
        Stay& best = longest.try_emplace(stay.from >> scale.shift, stay).first->second;
        if (stay.to - stay.from > best.to - best.from) best = stay;
    }
    for (const auto& each : longest) {
        const Stay& stay = each.second;
        if (stay.to <= scale.from || stay.from >= scale.to) continue;
        // A call that the viewport cuts may be known only in part, and so lose to one in the same cell.
        if (stay.from < scale.from && stay.to >> scale.shift <= first_cell + 1) continue;
        auto fills_it = [&](const Piece& piece) {
            return is_of(piece, stay) && piece.from <= std::max(stay.from, scale.from) &&
                   piece.to >= std::min(stay.to, scale.to);
        };
        EXPECT_TRUE(std::ranges::any_of(drawn, fills_it))
            << "the call from " << stay.from << " to " << stay.to << " is not drawn";
    }
}

TEST(TimelineAgainstNaive, EachCellShowsItsLongestCall) {
    bool has_deep_tree = false;
    for (unsigned seed = 0; seed < kSeeds && !HasFailure(); seed++) {
        Scenario scenario(seed);
        const Node* root = scenario.index.root(0);
        has_deep_tree |= !root->children.empty() && !root->children[0]->children.empty();
        const std::map<RowId, std::vector<Stay>> stays = scenario.stays();
        RowChoice rows;
        // Only the index finds the lanes of fibers.
        for (const auto& [id, row] : stays)
            if (id.lane.type == LaneId::Type::kTrack || scenario.index.progress() == 1) rows[id.lane] = {};

        for (int question = 0; question < kQuestions && !HasFailure(); question++) {
            const Nanos from = question < 3 ? 0 : scenario.any_time();
            const Nanos length = scenario.run.now >> (question < 3 ? 0 : scenario.random() % 12);
            const auto shift =
                static_cast<unsigned>(std::bit_width<uint64_t>(length >> scenario.random() % 14));
            const Scale scale{shift, from, from + length, &rows};
            const Picture picture = draw_viewport(scenario.index, scale, UINT64_MAX);
            EXPECT_TRUE(picture.is_exact);
            for (const auto& [id, row] : stays) {
                if (!rows.contains(id.lane) || HasFailure()) continue;
                SCOPED_TRACE(::testing::Message()
                             << "seed " << seed << ", " << lane_text(id.lane) << ":" << id.depth << " from "
                             << from << " to " << scale.to << " by 2^" << shift);
                const auto found = picture.sketch.rows().find(id);
                expect_row(
                    scenario, scale, row,
                    found == picture.sketch.rows().end() ? std::span<const Piece>() : found->second.pieces);
            }
        }
    }
    EXPECT_TRUE(has_deep_tree);
}

TEST(TimelineAgainstNaive, AFilterLeavesTheChosenCallsAtTheTop) {
    for (unsigned seed = 0; seed < kSeeds && !HasFailure(); seed++) {
        const Scenario scenario(seed);
        const std::string& chosen = scenario.run.calls[seed % scenario.run.calls.size()].name;
        Index index(scenario.trace, {.under = {chosen}}, kLeafCost);
        index.build();
        const std::map<RowId, std::vector<Stay>> stays = scenario.stays(chosen);
        RowChoice rows;
        for (const auto& [id, row] : scenario.stays()) rows[id.lane] = {};
        // From the sketches, and from the events.
        for (const unsigned cell_bits : {4, 14}) {
            const auto shift = static_cast<unsigned>(std::bit_width<uint64_t>(scenario.run.now >> cell_bits));
            const Scale scale{shift, 0, scenario.run.now, &rows};
            const Picture picture = draw_viewport(index, scale, UINT64_MAX);
            SCOPED_TRACE(::testing::Message() << "seed " << seed << " by 2^" << shift);
            for (const auto& [id, row] : picture.sketch.rows())
                expect_row(scenario, scale, stays.contains(id) ? stays.at(id) : std::vector<Stay>(),
                           row.pieces);
            for (const auto& [id, row] : stays)
                if (!picture.sketch.rows().contains(id)) expect_row(scenario, scale, row, {});
        }
    }
}

Position position_of(const TrueCall& call) {
    return {call.start, call.track, static_cast<uint32_t>(call.callers.size())};
}

const TrueCall* naive_search(const RandomRun& run, const std::string& name, const Search& search) {
    std::map<Position, const TrueCall*> matches;
    for (const TrueCall& call : run.calls) {
        const Position position = position_of(call);
        if (call.name == name && !call.inherited && search.tracks[call.track] &&
            call.running >= search.least_duration && call.running <= search.most_duration &&
            (search.is_backward ? position < search.beyond : search.beyond < position))
            matches[position] = &call;
    }
    if (matches.empty()) return nullptr;
    return search.is_backward ? matches.rbegin()->second : matches.begin()->second;
}

TEST(TimelineAgainstNaive, SearchFindsTheNearestCallAndItsDetails) {
    for (unsigned seed = 0; seed < kSeeds && !HasFailure(); seed++) {
        Scenario scenario(seed);
        std::mt19937_64& random = scenario.random;
        for (int question = 0; question < kQuestions; question++) {
            SCOPED_TRACE(::testing::Message() << "seed " << seed << ", question " << question);
            const std::string name = "f" + std::to_string(random() % 6);
            Search search{.tracks = {true, random() % 3 > 0, true},
                          .beyond = position_of(scenario.run.calls[random() % scenario.run.calls.size()]),
                          .is_backward = random() % 2 == 0};
            for (const trace::Name& each : scenario.trace.names)
                search.marked_names.push_back(each.text == name);
            if (random() % 2 == 0) {
                search.least_duration = Nanos{1} << random() % 26;
                search.most_duration = 2 * search.least_duration;
            }

            const TrueCall* expected = naive_search(scenario.run, name, search);
            const std::optional<CallKey> key = find_call(scenario.index, search);
            ASSERT_EQ(key.has_value(), expected != nullptr);
            if (!key) continue;
            EXPECT_EQ(key->time, expected->start);
            EXPECT_EQ(key->row, (RowId{scenario.lane_of(*expected), position_of(*expected).depth}));
            if (scenario.index.progress() < 1) continue;
            const std::optional<CallDetails> details = describe_call(scenario.index, *key);
            ASSERT_TRUE(details);
            EXPECT_EQ(details->span.duration(), expected->running);
            ASSERT_EQ(details->callers.size(), expected->callers.size());
            for (size_t depth = 0; depth < details->callers.size(); depth++)
                EXPECT_EQ(details->callers[depth].start, scenario.run.calls[expected->callers[depth]].start);
        }
    }
}

}  // namespace
}  // namespace luge::testing
