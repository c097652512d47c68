// How the profile divides time, on traces whose right answer can be worked out by hand.
#include <gmock/gmock.h>

#include <sstream>

#include "analysis/statistics.h"
#include "support/error.h"
#include "trace/scratch_trace.h"

namespace luge::testing {
namespace {

using namespace analysis;
using ::testing::ElementsAre;
using ::testing::Pair;
using trace::CodeOwner;
using trace::ThreadState;

constexpr Nanos kMs = 1'000'000;

// One thread, with its samples and its time off the CPU.
class SampledRun {
public:
    explicit SampledRun(trace::Recording recording = {.sampler = "perf_event", .has_switches = true})
        : scratch({.recording = std::move(recording)}) {
        using Type = trace::Track::Type;
        scratch.track(2);
        scratch.file().write(trace::Track{.id = 1, .type = Type::kSamples, .tid = 101});
    }

    // As ScratchTrace::play(), in milliseconds.
    void play(const std::string& events) {
        std::string in_ns;
        for (char letter : events) in_ns += letter == ':' ? "000000:" : std::string(1, letter);
        scratch.play(in_ns);
    }

    // One in the middle of each millisecond. The stack is `main parse`.
    void sample(Nanos from_ms, Nanos to_ms, const std::string& stack, trace::SampleNote note = {}) {
        note.weight = note.weight > 0 ? note.weight : kMs;
        for (Nanos time = from_ms * kMs + kMs / 2; time < to_ms * kMs; time += kMs)
            sample_at(time, stack, note);
    }

    void sample_at(Nanos time, const std::string& stack, const trace::SampleNote& note) {
        trace::TrackWriter& track = scratch.track(1);
        std::istringstream frames(stack);
        for (std::string frame; frames >> frame;) {
            const trace::NameId id = scratch.name("frame " + frame);
            scratch.file().write(trace::Name{
                .id = id, .kind = trace::Kind::kSample, .module = 0, .address = id + 1, .text = frame});
            track.enter(id, time);
        }
        track.note(trace::kSampleNote, trace::encode(note), time);
        while (!track.frames().empty()) track.exit(time);
    }

    void off_cpu(Nanos from_ms, Nanos to_ms, trace::Activity activity) {
        const std::string text = activity == trace::Activity::kBlocked ? "blocked" : "preempted";
        scratch.file().write(trace::Name{
            .id = scratch.name(text), .kind = trace::Kind::kSched, .text = text, .activity = activity});
        scratch.file().write(trace::Track{.id = 2, .type = trace::Track::Type::kOffCpu, .tid = 101});
        scratch.track(2).enter(scratch.name(text), from_ms * kMs);
        scratch.track(2).exit(to_ms * kMs);
    }

    void count(const std::string& name, uint64_t calls, Nanos to_ms) {
        const trace::Count counts[] = {{scratch.name(name), calls}};
        scratch.file().write_counts(0, 0, to_ms * kMs, counts);
    }

    // A call that stands for that many.
    void chosen_call(const std::string& name, Nanos start_ms, Nanos duration, uint64_t weight) {
        scratch.track().enter(scratch.name(name), start_ms * kMs);
        scratch.track().note(trace::kWeightNote, trace::weight_note(weight), start_ms * kMs);
        scratch.track().exit(start_ms * kMs + duration);
    }

    // A call that returns to a counted function, or with no `caller`, to nowhere that is known.
    void call_from(
        std::optional<std::string> caller, const std::string& name, Nanos start, Nanos end,
        const std::function<void()>& inside = [] {}) {
        scratch.track().enter(scratch.name(name), start);
        inside();
        scratch.track().exit_to(
            trace::caller_note(caller ? std::optional(scratch.name(*caller)) : std::nullopt), "", end,
            trace::Ending::kReturned);
    }

    const trace::Trace& trace() { return trace_ ? *trace_ : trace_.emplace(scratch.finish()); }
    Statistics statistics(Filter filter = {}) {
        return compute_statistics(Selection(trace(), std::move(filter)));
    }

    NameStatistics row(std::string_view name, Filter filter = {}) {
        for (NameStatistics& row : statistics(std::move(filter)).rows)
            if (trace().names[row.name].text == name) return row;
        throw Error("no row for {}", name);
    }

    std::map<std::string, CallSums> paths(Filter filter = {}) {
        const CallTree tree = build_profile(Selection(trace(), std::move(filter))).tree;
        std::vector<std::string> texts(tree.size());
        std::map<std::string, CallSums> found;
        tree.walk([&](NodeId id, uint32_t depth) {
            texts[id] = (depth > 0 ? texts[tree[id].parent] + ' ' : "") + trace().names[tree[id].name].text;
            found[texts[id]] = tree[id].sums;
        });
        return found;
    }

    // Whole milliseconds, of the paths that have any.
    std::map<std::string, uint64_t> self_ms(Filter filter = {}) {
        std::map<std::string, uint64_t> times;
        for (const auto& [path, sums] : paths(std::move(filter)))
            if (const uint64_t time = (sums.self_ns + kMs / 2) / kMs) times[path] = time;
        return times;
    }

    // The calls on the paths that end in that name, with `~` before an estimate.
    std::map<std::string, std::string> calls_of(const std::string& name) {
        std::map<std::string, std::string> calls;
        for (const auto& [path, sums] : paths())
            if (path.ends_with(' ' + name))
                calls[path] = fmt::format("{}{}", sums.has_rough_calls() ? "~" : "", sums.calls);
        return calls;
    }

    ScratchTrace scratch;

private:
    std::optional<trace::Trace> trace_;
};

TEST(Profile, SamplesDivideATimedCallAndLugeKeepsItsPart) {
    SampledRun run;
    run.play("0:main 100:)");
    run.sample(0, 10, "_start main");
    run.sample(10, 50, "_start main tiny");
    run.sample(50, 80, "_start main tiny memcpy", {.state = ThreadState::kKernel});
    run.sample(80, 100, "(luge)", {.owner = CodeOwner::kStub});
    run.count("tiny", 5000, 100);
    EXPECT_THAT(run.self_ms(),
                ElementsAre(Pair("main", 10), Pair("main tiny", 40), Pair("main tiny memcpy", 30)));
    EXPECT_EQ(run.statistics().whole.total_ns, 80 * kMs);
    EXPECT_EQ(run.statistics().whole.luge_ns, 20 * kMs);
    const NameStatistics tiny = run.row("tiny");
    EXPECT_EQ(tiny.calls, 5000);
    EXPECT_EQ(tiny.total_ns, 70 * kMs);
    // The call's time is known, so the error is that of a binomial share: 40 of 80 samples.
    EXPECT_NEAR(tiny.self_error_ns(), 2 * std::sqrt(80 * 0.5 * 0.5) * kMs, kMs);
    EXPECT_EQ(run.row("memcpy").self.kernel_ns, 30 * kMs);
    EXPECT_EQ(run.row("main").max_ns(), 80 * kMs);
}

TEST(Profile, TheErrorCoversAllOrNoneOfAStubBeingHiddenByWork) {
    SampledRun run;
    run.play("0:main 1000:)");
    run.sample(0, 200, "main tiny");
    run.sample(200, 600, "main tiny", {.is_beside_stub = true});
    run.sample(600, 1000, "tiny (luge)", {.owner = CodeOwner::kStub});
    run.count("tiny", 5000, 1000);
    for (const char* name : {"tiny", "main"}) {
        EXPECT_EQ(run.row(name).total_ns, 600 * kMs);
        EXPECT_NEAR(run.row(name).total_error_ns(), 400 * kMs, 10 * kMs);
        // What `diff` goes by.
        EXPECT_LT(2 * std::sqrt(run.row(name).total_variance), 60 * kMs);
    }
}

TEST(Profile, LostSamplesLoseNoTime) {
    SampledRun run;
    run.play("0:main 100:)");
    run.sample(0, 5, "main");
    run.sample(5, 20, "main strlen");
    EXPECT_THAT(run.self_ms(), ElementsAre(Pair("main", 25), Pair("main strlen", 75)));
    EXPECT_EQ(run.row("main").total_error_ns(), 0);
}

TEST(Profile, ATimedCallHangsUnderItsCountedCallers) {
    SampledRun run;
    run.play("0:main 0:collect 10:sweep 30:) 30:) 30:collect 40:) 40:)");
    run.sample(0, 10, "main push collect");
    run.sample(10, 30, "main push collect sweep");
    run.sample(30, 40, "main pop collect");
    run.count("push", 10, 40);
    run.count("pop", 10, 40);
    EXPECT_THAT(run.self_ms(), ElementsAre(Pair("main pop collect", 10), Pair("main push collect", 10),
                                           Pair("main push collect sweep", 20)));
    EXPECT_EQ(run.row("push").total_ns, 30 * kMs);
    EXPECT_THAT(run.self_ms({.under = {"pop"}}), ElementsAre(Pair("pop collect", 10)));
}

TEST(Profile, WithoutSamplesTheTimedCallsOfACountedCallerTellItsCallees) {
    SampledRun run;
    // `push` always calls `grow`, and all but its first call were counted.
    run.play("0:main 0:push 0:grow 1:) 1:) 1:grow 2:) 2:grow 3:) 3:grow 4:) 4:log 6:) 6:)");
    run.count("push", 3, 6);
    EXPECT_THAT(run.self_ms(), ElementsAre(Pair("main log", 2), Pair("main push grow", 4)));
    EXPECT_EQ(run.row("grow", {.under = {"push"}}).calls, 4);
}

TEST(Profile, ACountedFunctionGetsNoMoreCalleesThanItsCallsExplain) {
    SampledRun run;
    run.play("0:main 0:push 0:grow 1:) 1:) 1:grow 2:) 2:grow 3:) 3:grow 4:) 4:)");
    run.count("push", 1, 4);
    EXPECT_THAT(run.self_ms(), ElementsAre(Pair("main grow", 2), Pair("main push grow", 2)));
    EXPECT_THAT(run.calls_of("grow"), ElementsAre(Pair("main grow", "~2"), Pair("main push grow", "~2")));
}

const trace::Recording kWithCallers{.sampler = "perf_event", .has_switches = true, .has_callers = true};

// A hundred timed calls of `callee` right under the open call, in one millisecond.
void make_timed_calls(SampledRun& run, const std::string& callee, Nanos start_ms,
                      const std::optional<std::string>& caller = {}) {
    for (Nanos time = start_ms * kMs; time < start_ms * kMs + 1000; time += 10) {
        if (caller)
            run.call_from(caller, callee, time, time + 1);
        else
            run.scratch.play(fmt::format("{}:{} {}:)", time, callee, time + 1));
    }
    run.count(callee, 1000, start_ms + 1);
}

TEST(Profile, ReturnAddressesGiveExactCallsWhateverTheSamplesSay) {
    SampledRun run(kWithCallers);
    run.play("0:main");
    make_timed_calls(run, "push", 0);
    make_timed_calls(run, "pop", 1);
    for (Nanos index = 0; index < 3; index++)
        run.call_from("pop", "grow", (2 + index) * kMs, (3 + index) * kMs);
    // This one outlasts its block.
    run.call_from("push", "grow", 5 * kMs, 95 * kMs, [&] {
        run.play("5:log 6:)");
        run.scratch.track().flush();
    });
    run.play("95:grow 96:) 96:)");
    run.sample(6, 95, "main push grow");
    EXPECT_THAT(run.calls_of("grow"),
                ElementsAre(Pair("main grow", "1"), Pair("main pop grow", "3"), Pair("main push grow", "1")));
    EXPECT_THAT(run.calls_of("log"), ElementsAre(Pair("main push grow log", "1")));
    EXPECT_EQ(run.paths().at("main pop grow").total_ns, 3 * kMs);
    EXPECT_EQ(run.row("grow", {.under = {"pop"}}).calls, 3);
    EXPECT_FALSE(run.row("grow", {.under = {"pop"}}).has_estimated_calls);
    EXPECT_EQ(run.paths({.from = 4 * kMs, .to = 50 * kMs, .min_duration = kMs}).at("main grow").calls, 2);
}

TEST(Profile, ACountedCallerMayAlsoRunBelowItsCallee) {
    SampledRun run(kWithCallers);
    run.play("0:main");
    run.call_from("eval", "sort", 0, 10 * kMs);
    run.play("10:)");
    run.sample(0, 10, "main eval sort eval");
    run.count("eval", 1000, 10);
    EXPECT_THAT(run.self_ms(), ElementsAre(Pair("main eval sort eval", 10)));
}

TEST(Profile, AFewSamplesCastNoDoubtOnADirectCall) {
    SampledRun run(kWithCallers);
    run.play("0:main");
    for (Nanos time = 0; time < 50; time++) run.play(fmt::format("{0}:step {0}:)", time));
    run.play("50:)");
    run.sample(0, 2, "main");
    EXPECT_THAT(run.calls_of("step"), ElementsAre(Pair("main step", "50")));
}

TEST(Profile, TheCallersOfACountedCallerShareAllThatItCalls) {
    SampledRun run(kWithCallers);
    run.play("0:main");
    make_timed_calls(run, "push", 0);
    make_timed_calls(run, "pop", 1);
    make_timed_calls(run, "reserve", 2, "pop");
    for (Nanos time : {3, 4, 5}) make_timed_calls(run, "reserve", time, "push");
    for (Nanos time = 10; time < 50; time++)
        run.call_from("reserve", "grow", time * kMs, (time + 1) * kMs,
                      [&] { run.play(fmt::format("{0}:log {0}:)", time)); });
    run.play("50:)");
    EXPECT_THAT(run.calls_of("grow"),
                ElementsAre(Pair("main pop reserve grow", "~10"), Pair("main push reserve grow", "~30")));
    EXPECT_THAT(run.calls_of("log"), ElementsAre(Pair("main pop reserve grow log", "~10"),
                                                 Pair("main push reserve grow log", "~30")));
    EXPECT_NEAR(run.paths().at("main pop reserve grow").total_ns, 10 * kMs, 1000);
    EXPECT_TRUE(run.row("log", {.under = {"pop"}}).has_estimated_calls);
    EXPECT_FALSE(run.row("log").has_estimated_calls);
}

TEST(Profile, TheErrorOfCallsCoversWaysWithUnequalDurations) {
    SampledRun run(kWithCallers);
    run.play("0:main");
    for (Nanos time = 0; time < 1000; time += 10) {
        run.call_from("reserve", "grow", time * kMs, (time + 9) * kMs);
        run.sample(time, time + 9, "main push reserve grow");
        run.call_from("reserve", "grow", (time + 9) * kMs, (time + 10) * kMs);
        run.sample(time + 9, time + 10, "main pop reserve grow");
    }
    run.play("1000:)");
    for (const char* name : {"push", "pop", "reserve"}) run.count(name, 1000, 1000);
    for (const char* path : {"main push reserve grow", "main pop reserve grow"})
        EXPECT_NEAR(run.paths().at(path).calls, 100, run.paths().at(path).calls_error()) << path;
    EXPECT_EQ(run.paths().at("main pop reserve grow").total_ns, 100 * kMs);
}

TEST(Profile, ACallWithAnUnknownCallerIsExactOnlyWhereNothingCanLieBetween) {
    SampledRun run(kWithCallers);
    run.play("0:main 0:plain");
    for (Nanos time : {0, 1}) run.call_from({}, "jumps", time * kMs, (time + 1) * kMs);
    run.play("2:) 2:busy");
    make_timed_calls(run, "push", 2);
    for (Nanos time : {3, 4}) run.call_from({}, "jumps", time * kMs, (time + 1) * kMs);
    run.play("5:) 5:)");
    EXPECT_THAT(run.calls_of("jumps"),
                ElementsAre(Pair("main busy jumps", "~2"), Pair("main plain jumps", "2")));
}

TEST(Profile, SamplesCorrectVeryShortCallsWithinTheirCaller) {
    SampledRun run;
    trace::TrackWriter& track = run.scratch.track();
    const trace::NameId misses = run.scratch.name("misses");
    const trace::NameId follows = run.scratch.name("follows");
    track.enter(run.scratch.name("main"), 0);
    // By the probes, `follows` takes three quarters of each 100 ns. By the samples, `misses` does.
    for (Nanos time = 0; time < 100 * kMs; time += 100) {
        track.enter(misses, time);
        track.exit(time + 25);
        track.enter(follows, time + 25);
        track.exit(time + 100);
    }
    track.exit(100 * kMs);
    for (Nanos tick = 0; tick < 1000; tick++)
        run.sample_at(tick * kMs / 10 + (tick % 4 == 0 ? 50 : 10),
                      tick % 4 == 0 ? "main follows" : "main misses", {.weight = kMs / 10});
    EXPECT_NEAR(run.row("misses").self_ns, 75 * kMs, 2 * kMs);
    EXPECT_NEAR(run.row("misses").mean_ns(), 75, 2);
    EXPECT_NEAR(run.row("main").total_ns, 100 * kMs, 10);
}

TEST(Profile, CountsEvenOutTheLuckOfManyRarelySampledFunctions) {
    SampledRun run;
    run.play("0:main");
    // All are called as often and take 1 ms. Half get two samples and half none, and `slow` really is slow.
    for (Nanos index = 0; index < 400; index++) {
        const std::string name = "f" + std::to_string(index);
        run.chosen_call(name, index, 10, 1024);
        run.count(name, 1023, 500);
        if (index % 2 == 0) run.sample(index, index + 2, "main " + name);
    }
    run.chosen_call("slow", 400, 10, 1024);
    run.count("slow", 1023, 500);
    run.sample(400, 500, "main slow");
    run.play("500:)");
    EXPECT_NEAR(run.row("f0").self_ns, kMs, 0.5 * kMs);
    EXPECT_NEAR(run.row("f1").self_ns, kMs, 0.5 * kMs);
    EXPECT_NEAR(run.row("slow").self_ns, 100 * kMs, 11 * kMs);
    EXPECT_NEAR(run.row("main").total_ns, 500 * kMs, 1000);
}

TEST(Profile, AStackMayLackTailCallersAndOuterFrames) {
    SampledRun run;
    run.play("0:main 0:walk 0:jumps 0:walk 20:) 20:) 20:) 20:)");
    run.sample(0, 10, "main walk walk hash");
    run.sample(10, 20, "hash");
    EXPECT_THAT(run.self_ms(), ElementsAre(Pair("main walk jumps walk hash", 20)));
}

TEST(Profile, PathsWithoutSamplesShareThoseOfTheirName) {
    SampledRun run;
    run.play("0:main");
    for (int caller = 0; caller < 100; caller++)
        run.play(fmt::format("{0}:caller{0} {0}:copy {1}:) {1}:)", caller, caller + 1));
    run.play("100:)");
    for (int caller = 0; caller < 100; caller += 10)
        run.sample(caller, caller + 1,
                   fmt::format("main caller{} copy{}", caller, caller < 80 ? " memcpy" : ""));
    EXPECT_NEAR(run.row("memcpy").self_ns, 80 * kMs, 100);
    EXPECT_NEAR(run.row("copy").total_ns, 100 * kMs, 100);
    for (int caller = 0; caller < 100; caller++)
        EXPECT_NEAR(run.row(fmt::format("caller{}", caller)).total_ns, kMs, 10) << caller;
}

TEST(Profile, PathsWithoutSamplesShareTheirNamesTimeInTheKernel) {
    SampledRun run;
    run.play("0:main 0:first 0:write 1:) 1:) 1:second 1:write 4:) 4:) 4:)");
    run.sample(0, 1, "main first write", {.state = ThreadState::kKernel});
    EXPECT_EQ(run.row("write").self.kernel_ns, 4 * kMs);
}

TEST(Profile, ACallerOfCountedFunctionsKeepsItsTimeWhereverTheSamplesFell) {
    SampledRun run;
    run.play("0:main 0:lucky");
    run.chosen_call("tiny", 0, 10, 1024);
    run.play("2:) 2:unlucky");
    run.chosen_call("small", 2, 10, 1024);
    run.play("5:) 5:)");
    run.count("tiny", 1023, 5);
    run.count("small", 1023, 5);
    run.sample(0, 2, "main lucky tiny");
    EXPECT_THAT(run.self_ms(), ElementsAre(Pair("main lucky tiny", 2), Pair("main unlucky small", 3)));
    EXPECT_NEAR(run.row("unlucky").percentile_ns(50), 3 * kMs, 0.02 * kMs);
    EXPECT_GT(run.row("small").self_error_ns(), run.row("small").self_ns);
}

TEST(Profile, EveningOutCountedFunctionsMovesNoTimeBetweenTimedCalls) {
    SampledRun run;
    run.play("0:main");
    for (Nanos index = 0; index < 400; index++) {
        const std::string caller = index % 2 == 0 ? "lucky" : "unlucky";
        const std::string name = "f" + std::to_string(index);
        run.play(fmt::format("{}:{}{}", index, caller, index / 20));
        run.chosen_call(name, index, 10, 1024);
        run.count(name, 1023, 400);
        if (index % 2 == 0) run.sample(index, index + 1, fmt::format("main lucky{} {}", index / 20, name));
        run.play(fmt::format("{}:)", index + 1));
    }
    run.sample(399, 400, "main unlucky19 f399");
    run.play("400:)");
    for (const char* caller : {"lucky0", "unlucky0", "lucky19", "unlucky19"})
        EXPECT_NEAR(run.row(caller).total_ns, 10 * kMs, 1000) << caller;
}

TEST(Profile, SwitchesSplitTimeByState) {
    SampledRun run;
    run.play("0:main 0:work 50:) 50:master 90:) 90:)");
    run.off_cpu(10, 30, trace::Activity::kPreempted);
    run.off_cpu(50, 90, trace::Activity::kBlocked);
    run.sample(0, 10, "main work");
    run.sample(30, 50, "main work sqrt");
    run.sample(88, 89, "main master sigsuspend", {.state = ThreadState::kBlocked});
    EXPECT_EQ(run.row("work").total.cpu_ns, 30 * kMs);
    EXPECT_NEAR(run.row("work").total.waiting_ns, 20 * kMs, 1);
    EXPECT_NEAR(run.row("sqrt").self.waiting_ns, 20 * kMs * 2.0 / 3, 1);
    EXPECT_EQ(run.row("sigsuspend").self.blocked_ns, 40 * kMs);
    EXPECT_EQ(run.row("master", {.from = 60 * kMs, .to = 70 * kMs}).total.blocked_ns, 10 * kMs);
}

TEST(Profile, WithoutSwitchesSamplesSplitIt) {
    SampledRun run({.sampler = "ptrace"});
    run.play("0:main 100:)");
    run.sample(0, 20, "main");
    run.sample(20, 30, "main", {.state = ThreadState::kWaiting});
    run.sample(99, 100, "main pause", {.state = ThreadState::kBlocked, .weight = 70 * kMs});
    EXPECT_EQ(run.row("main").self.cpu_ns, 20 * kMs);
    EXPECT_EQ(run.row("main").self.waiting_ns, 10 * kMs);
    EXPECT_EQ(run.row("pause").self.blocked_ns, 70 * kMs);
}

TEST(Profile, ProbesComeOutOfTheCallAndItsCaller) {
    SampledRun run({.timed_call_cost_ns = 20});
    // Without probes, inner takes 3 ns and outer 5 ns more.
    run.scratch.play("0:outer 15:inner 28:) 38:)");
    EXPECT_EQ(run.row("inner").total_ns, 3);
    EXPECT_EQ(run.row("outer").self_ns, 5);
    EXPECT_EQ(run.row("outer").percentile_ns(50), 8);
    EXPECT_EQ(run.statistics().whole.luge_ns, 30);
}

TEST(Profile, LugesWaitsAreInNoRowUnlessAskedFor) {
    SampledRun run;
    run.scratch.file().write(
        trace::Name{.id = run.scratch.name("wait"), .kind = trace::Kind::kLuge, .text = "wait"});
    run.play("0:main 10:wait 40:) 50:)");
    EXPECT_THAT(run.self_ms(), ElementsAre(Pair("main", 20)));
    EXPECT_EQ(run.statistics().whole.luge_ns, 30 * kMs);
    EXPECT_EQ(run.row("wait", {.kinds = trace::parse_kinds("luge")}).total_ns, 30 * kMs);
}

TEST(Profile, ChosenCallsStandForTheCountedOnes) {
    SampledRun run;
    run.play("0:main 0:early");
    run.chosen_call("tiny", 1, 20, 980);
    run.play("10:) 10:late");
    run.chosen_call("tiny", 11, 5000, 20);
    run.play("20:) 20:)");
    run.count("tiny", 998, 20);
    const NameStatistics tiny = run.row("tiny");
    EXPECT_EQ(std::tuple(tiny.calls, tiny.timed_calls, tiny.has_estimated_calls), std::tuple(1000, 2, false));
    EXPECT_EQ(tiny.percentile_ns(97), 20);
    EXPECT_NEAR(tiny.percentile_ns(99), 5000, 80);
    for (const Filter& late : {Filter{.under = {"late"}}, Filter{.from = 10 * kMs}}) {
        EXPECT_EQ(run.row("tiny", late).calls, 20);
        EXPECT_TRUE(run.row("tiny", late).has_estimated_calls);
    }
}

TEST(Profile, WithoutSamplesCountedTimeIsNoCallersOwn) {
    SampledRun run(trace::Recording{});
    run.play("0:main 0:loop 0:tiny 1:) 90:) 90:plain 100:) 100:)");
    run.count("tiny", 5000, 100);
    run.count("never_timed", 7, 100);
    EXPECT_THAT(run.self_ms(), ElementsAre(Pair("main loop (unattributed)", 89), Pair("main loop tiny", 1),
                                           Pair("main plain", 10)));
    EXPECT_EQ(run.row("never_timed").calls, 7);
    EXPECT_FALSE(run.row("never_timed").has_times());
}

TEST(Profile, AHiddenCallIsInTotalsAndInNoSelfTime) {
    SampledRun run;
    run.play("0:main 10:parse 30:) 30:)");
    run.sample(0, 10, "main");
    run.sample(10, 30, "main parse lex");
    EXPECT_THAT(run.self_ms({.skip = {"parse"}}), ElementsAre(Pair("main", 10), Pair("main lex", 20)));
    EXPECT_THAT(run.self_ms({.kinds = trace::parse_kinds("function")}), ElementsAre(Pair("main", 10)));
    EXPECT_EQ(run.row("parse", {.only = {"parse"}}).total_ns, 20 * kMs);
}

}  // namespace
}  // namespace luge::testing
