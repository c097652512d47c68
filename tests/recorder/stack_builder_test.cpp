// A random program is played twice: as the records that its probes would leave, for the builder, and as the
// calls that it really made, with a plain stack. The trace must hold those calls.
#include "recorder/stacks/stack_builder.h"

#include <gmock/gmock.h>

#include <random>
#include <tuple>

#include "trace/block_reader.h"
#include "trace/scratch_trace.h"

namespace luge::recorder {
namespace {

using trace::Nanos;
using trace::Outcome;

constexpr uint32_t kFunctions = 6;
constexpr uint32_t kFunctionSize = 0x100;
constexpr uint32_t kUntracedCode = 0x9999'0000;
constexpr uint64_t kStackTop = 0x4000'0000;

uint32_t address_of(uint32_t function) { return (function + 1) * kFunctionSize; }

struct EvenlySpaced : JumpTargets {
    bool is_inside(uint32_t function, uint32_t target) const override {
        return target > address_of(function) && target < address_of(function + 1);
    }
    bool leads_to(uint32_t /*caller*/, uint32_t target, uint32_t callee) const override {
        return target == address_of(callee);
    }
};

// Start, end, name, depth and outcome.
using Call = std::tuple<Nanos, Nanos, std::string, uint32_t, Outcome>;

class Program {
public:
    Program() : builder(trace::TrackWriter(trace_.file(), 0, 1, 50), targets_) {
        trace_.track(0);
        for (uint32_t function = 0; function < kFunctions; function++) trace_.name(std::to_string(function));
    }

    trace::NameId name_of(uint32_t function) { return trace_.name(std::to_string(function)); }
    void enter(uint32_t function, uint64_t stack) {
        builder.enter(function, name_of(function), stack, ++now);
    }

    std::vector<Call> recorded() {
        builder.close_all(++now);
        builder.writer().flush();
        const trace::Trace trace(trace_.finish(now));
        trace::BlockReader reader(trace);
        std::vector<Call> calls;
        for (const trace::Block& block : trace.event_blocks) {
            for (const trace::Span& span : reader.spans(block))
                if (span.has_duration())
                    calls.emplace_back(span.start, span.end, trace.names[span.name].text, span.depth,
                                       span.outcome);
        }
        std::ranges::sort(calls);
        return calls;
    }

private:
    testing::ScratchTrace trace_;
    EvenlySpaced targets_;

public:
    StackBuilder builder;
    Nanos now = 0;
};

class RandomProgram : public Program {
public:
    explicit RandomProgram(unsigned seed)
        : random_(seed), alternate_top_(seed % 2 == 0 ? 2 * kStackTop : kStackTop / 2) {}

    void step() {
        const unsigned choice = open_.empty() ? 0 : below(100);
        if (choice < 30) return call(below(kFunctions), stack_pointer() - 8);
        if (choice < 42) return call_leaf(below(kFunctions), stack_pointer() - 8);
        if (choice < 65) return return_from_chain();
        if (choice < 80) return tail_call(below(kFunctions));
        if (choice < 85) return tail_call_untraced();
        if (choice < 90) {
            EXPECT_FALSE(builder.jump(address_of(open_.back().function) + 1, open_.back().stack, ++now));
            return;
        }
        // The exit of a callee whose entry was only counted.
        if (choice < 93) return builder.exit(stack_pointer() - 8, ++now);
        if (choice < 97) return long_jump(below(open_.size()));
        if (!on_alternate_stack()) call(below(kFunctions), alternate_top_);
    }

    std::vector<Call> expected() {
        close_down_to(0, now + 1, Outcome::kUnfinished);
        std::ranges::sort(finished_);
        return finished_;
    }

    unsigned fast_leaves = 0;

private:
    struct Frame {
        uint32_t function;
        uint64_t stack;
        uint64_t size;
        Nanos start;
    };

    unsigned below(size_t count) { return random_() % count; }
    uint64_t stack_pointer() const {
        return open_.empty() ? kStackTop : open_.back().stack - open_.back().size;
    }
    bool on_alternate_stack() const { return std::ranges::count(open_, alternate_top_, &Frame::stack) > 0; }

    size_t chain_start() const {
        size_t first = open_.size() - 1;
        while (first > 0 && open_[first - 1].stack == open_.back().stack) first--;
        return first;
    }

    void close_down_to(size_t depth, Nanos time, Outcome outcome) {
        for (; open_.size() > depth; open_.pop_back())
            finished_.emplace_back(open_.back().start, time, std::to_string(open_.back().function),
                                   open_.size() - 1, outcome);
    }

    void call(uint32_t function, uint64_t stack) {
        enter(function, stack);
        open_.push_back({function, stack, 8 + 16 * uint64_t{below(4)}, now});
    }

    // Some leaves last too long for try_add_leaf().
    void call_leaf(uint32_t function, uint64_t stack) {
        const Nanos start = ++now;
        now += below(4) == 0 ? 100'000 : 1;
        if (builder.try_add_leaf(function, name_of(function), stack, start, now, 0)) {
            fast_leaves++;
        } else {
            builder.enter(function, name_of(function), stack, start);
            builder.exit(stack, now);
        }
        finished_.emplace_back(start, now, std::to_string(function), open_.size(), Outcome::kReturned);
    }

    void return_from_chain() {
        builder.exit(open_.back().stack, ++now);
        close_down_to(chain_start(), now, Outcome::kReturned);
    }

    void tail_call(uint32_t callee) {
        const uint64_t stack = open_.back().stack;
        if (below(2) == 0)
            builder.tail_call(callee, stack, ++now);
        else
            builder.jump(address_of(callee), stack, ++now);
        for (size_t depth = chain_start(); depth < open_.size(); depth++)
            if (open_[depth].function == callee) close_down_to(depth, now + 1, Outcome::kReturned);
        call(callee, stack);
    }

    void tail_call_untraced() {
        builder.jump(kUntracedCode, open_.back().stack, ++now);
        close_down_to(chain_start(), now, Outcome::kReturned);
    }

    void long_jump(size_t catcher) {
        while (catcher + 1 < open_.size() && open_[catcher + 1].stack == open_[catcher].stack) catcher++;
        builder.unwind(stack_pointer() - 64, open_[catcher].stack - open_[catcher].size, ++now);
        close_down_to(catcher + 1, now, Outcome::kUnwound);
    }

    std::mt19937 random_;
    uint64_t alternate_top_;
    std::vector<Frame> open_;
    std::vector<Call> finished_;
};

TEST(StackBuilder, RebuildsWhatRandomProgramsDid) {
    for (unsigned seed = 0; seed < 200; seed++) {
        RandomProgram program(seed);
        for (int step = 0; step < 600; step++) program.step();
        const std::vector<Call> expected = program.expected();
        ASSERT_GT(expected.size(), 100U);
        ASSERT_GT(program.fast_leaves, 10U);
        ASSERT_EQ(program.recorded(), expected) << "seed " << seed;
    }
}

TEST(StackBuilder, AnExitClosesCalleesThatWereLeftUnseen) {
    Program program;
    program.enter(0, 1000);
    program.enter(1, 900);
    program.enter(2, 800);
    program.builder.exit(1000, ++program.now);
    EXPECT_THAT(program.recorded(), ::testing::ElementsAre(Call(1, 4, "0", 0, Outcome::kReturned),
                                                           Call(2, 4, "1", 1, Outcome::kUnwound),
                                                           Call(3, 4, "2", 2, Outcome::kUnwound)));
}

TEST(StackBuilder, AParkedStackDoesNotAge) {
    Program program;
    program.enter(0, 1000);
    ParkedFrames parked = program.builder.park(10);
    program.builder.resume(1, {}, 10);
    program.builder.resume(0, parked, 110);
    ASSERT_EQ(program.builder.writer().frames().size(), 1U);
    EXPECT_EQ(program.builder.writer().frames()[0].paused, 100);
}

TEST(ParkedFrames, DroppingACallDropsThoseThatEndedInATailCallToIt) {
    ParkedFrames parked{.calls = {{900, 0, 0}, {800, 1, 1}, {800, 2, 2}, {800, 3, 3}, {700, 4, 4}},
                        .frames = {{.name = 0}, {.name = 1}, {.name = 2}, {.name = 3}, {.name = 4}}};
    parked.drop([](uint32_t function) { return function == 2; });
    std::vector<trace::NameId> names;
    names.reserve(parked.frames.size());
    for (const trace::Frame& frame : parked.frames) names.push_back(frame.name);
    EXPECT_THAT(names, ::testing::ElementsAre(0, 3, 4));
}

}  // namespace
}  // namespace luge::recorder
