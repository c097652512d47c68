// The poller's samples against what a program knows of itself. tests/end_to_end/test_polling.py checks for
// harm.
#include "recorder/polling/poller.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <spawn.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cmath>
#include <csignal>
#include <map>
#include <sstream>

#include "recorder/ptrace/task_files.h"

namespace luge::recorder {
namespace {

using trace::ThreadState;

uint64_t address_of(const StackSample& sample) {
    return sample.registers.values[binary::FrameRegisters::kAddress];
}

// Asks the kernel itself, so that no fault of the poller's turns into a skip.
bool may_trace_a_child() {
    const pid_t child = fork();
    if (child == 0)
        for (;;) pause();
    if (child < 0) return false;
    const bool may = ptrace(PTRACE_SEIZE, child, nullptr, nullptr) == 0;
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    return may;
}

class PollerTest : public testing::Test {
protected:
    void start(const char* mode, Poller::Options options) {
        std::array<int, 2> in{}, out{};
        ASSERT_EQ(pipe2(in.data(), O_CLOEXEC) | pipe2(out.data(), O_CLOEXEC), 0);
        const File its_input(in[0]), its_output(out[1]);
        input_ = File(in[1]);
        output_ = File(out[0]);
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, in[0], STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
        std::array<const char*, 3> words = {POLLED_PROGRAM, mode, nullptr};
        ASSERT_EQ(posix_spawn(&pid_, words[0], &actions, nullptr, const_cast<char**>(words.data()), environ),
                  0);
        posix_spawn_file_actions_destroy(&actions);
        poller_.emplace(pid_, options);
        poller_->start();
        take_until([](const StackSample& sample) { return sample.state == ThreadState::kBlocked; });
        samples_.clear();
        ASSERT_TRUE(input_.write("x"));
    }

    std::istringstream answer() const {
        std::string line(256, '\0');
        line.resize(std::max<ssize_t>(read(output_.descriptor(), line.data(), line.size()), 0));
        return std::istringstream(line);
    }

    template <typename Predicate>
    void take_until(Predicate is_last) {
        size_t seen = 0;
        for (int tries = 0; tries < 6000; tries++, usleep(10'000))
            for (poller_->take(samples_); seen < samples_.size(); seen++)
                if (is_last(samples_[seen])) return;
        FAIL() << "no such sample came; " << poller_->take_refusal().value_or("");
    }

    void stop() {
        poller_->stop();
        poller_->take(samples_);
        std::map<int, int64_t> times;
        for (const StackSample& sample : samples_)
            ASSERT_LE(std::exchange(times[sample.tid], sample.monotonic_ns), sample.monotonic_ns);
    }

    template <typename Predicate>
    double weight(Predicate counts) const {
        double sum = 0;
        for (const StackSample& sample : samples_)
            sum += counts(sample) ? static_cast<double>(sample.weight) : 0;
        return sum;
    }

    void check_split() {
        const bool may_trace = may_trace_a_child();
        start("split", {.interrupts = true, .period_ns = 500'000});
        struct {
            uint64_t start, end;
            double cpu;
        } first{}, second{};
        double cpu = 0, wall = 0;
        answer() >> first.start >> first.end >> first.cpu >> second.start >> second.end >> second.cpu >>
            cpu >> wall;
        stop();
        if (!may_trace) GTEST_SKIP() << "this machine forbids ptrace";
        SCOPED_TRACE(poller_->take_refusal().value_or("the poller refused nothing"));
        EXPECT_NEAR(weight([](const StackSample& sample) { return is_on_cpu(sample.state); }), cpu,
                    cpu * 0.03);
        EXPECT_NEAR(weight([](const StackSample&) { return true; }), wall, wall * 0.15);

        double in_first = 0, in_both = 0, squares = 0;
        for (const StackSample& sample : samples_) {
            auto is_in = [&](auto burst) {
                return address_of(sample) - burst.start < burst.end - burst.start;
            };
            if (sample.state != ThreadState::kUser || (!is_in(first) && !is_in(second))) continue;
            const auto own = static_cast<double>(sample.weight);
            in_first += is_in(first) ? own : 0;
            in_both += own;
            squares += own * own;
        }
        ASSERT_GT(in_both, 0);
        const double share = first.cpu / (first.cpu + second.cpu);
        const double standard_error = std::sqrt(share * (1 - share) * squares) / in_both;
        EXPECT_NEAR(in_first / in_both, share, 0.08 + 4 * standard_error);
    }

    void TearDown() override {
        poller_.reset();
        input_ = File();
        int status = -1;
        EXPECT_EQ(waitpid(pid_, &status, 0), pid_);
        EXPECT_EQ(status, 0);
    }

    int pid_ = 0;
    File input_, output_;
    std::optional<Poller> poller_;
    std::vector<StackSample> samples_;
};

TEST_F(PollerTest, WeightsAddUpAndSplitAsTheProgramMeasures) { check_split(); }

TEST_F(PollerTest, WeightsAddUpAndSplitOnOneCore) {
    cpu_set_t all, one{};
    sched_getaffinity(0, sizeof all, &all);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    check_split();
    sched_setaffinity(0, sizeof all, &all);
}

TEST_F(PollerTest, WithoutInterruptsItGivesOnlyWaits) {
    start("split", {});
    answer();
    stop();
    EXPECT_GT(weight([](const StackSample& sample) { return sample.state == ThreadState::kBlocked; }), 0);
    EXPECT_EQ(weight([](const StackSample& sample) { return sample.state != ThreadState::kBlocked; }), 0);
}

TEST_F(PollerTest, FollowsAGrandchildThroughExecAndDlopen) {
    start("descend", {});
    int grandchild = 0;
    uint64_t in_library = 0;
    answer() >> grandchild >> in_library;
    take_until([&](const StackSample& sample) {
        return sample.pid == grandchild && !sample.stack.empty() &&
               region_at(*sample.regions, in_library) != nullptr &&
               region_at(*sample.regions, address_of(sample)) != nullptr;
    });
    stop();
}

TEST_F(PollerTest, SeesEachOfAThousandSleepersAndWakesNone) {
    start("crowd", {.interrupts = true});
    size_t count = 0;
    answer() >> count;
    std::set<int> seen;
    take_until([&](const StackSample& sample) {
        if (sample.tid != pid_ && sample.state == ThreadState::kBlocked && !sample.stack.empty())
            seen.insert(sample.tid);
        return seen.size() == count;
    });
    const int tid = *seen.begin();
    const std::string switches = status_field(tid, "voluntary_ctxt_switches");
    const int64_t from = monotonic_now();
    take_until([&](const StackSample& sample) { return sample.tid == tid && sample.monotonic_ns > from; });
    const int64_t until = monotonic_now();
    stop();
    EXPECT_EQ(status_field(tid, "voluntary_ctxt_switches"), switches);
    EXPECT_GE(
        weight([&](const StackSample& sample) { return sample.tid == tid && sample.monotonic_ns > from; }),
        static_cast<double>(until - from));
}

}  // namespace
}  // namespace luge::recorder
