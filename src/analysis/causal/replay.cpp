#include "analysis/causal/replay.h"

#include <cmath>

namespace luge::analysis::causal {
namespace {

using Action = Step::Action;

// Under kSameEnd, a wait grows to at most this many times its length: a page fault takes up no second.
constexpr double kMostGrowth = 10;

template <typename T>
using Earliest = std::priority_queue<T, std::vector<T>, std::greater<>>;

// Threads that share some cores. All that work get on at one rate, so one count of work done serves them all.
struct CoreSet {
    double cores = 0;
    double done = 0;
    double since = 0;
    uint32_t edition = 0;                           // of the latest event that was planned for it
    Earliest<std::pair<double, uint32_t>> working;  // each thread, by the count at which it is through

    double rate() const {
        return std::min(cores / static_cast<double>(std::max<size_t>(working.size(), 1)), 1.0);
    }
};

class Player {
public:
    Player(const RunGraph& graph, const Dependencies& found, size_t marks, const Experiment& experiment,
           const Replay* baseline)
        : graph_(graph),
          found_(found),
          experiment_(experiment),
          baseline_(baseline),
          latches_(found.latches.size()) {
        result_.times.resize(graph.steps.size());
        result_.opened_by.assign(graph.steps.size(), Replay::kNoStep);
        result_.marks.resize(marks);
        result_.marking_steps.resize(marks);
        for (const double cores : graph.cores) core_sets_.push_back({cores});
        for (const ReplayedThread& thread : graph.threads) {
            ready_.push_back(threads_.size());
            threads_.push_back({thread.first_step});
        }
    }

    Replay play() {
        do {
            while (!ready_.empty()) {
                const uint32_t thread = ready_.back();
                ready_.pop_back();
                go_on(thread);
            }
        } while (take_event() || break_deadlock());
        return std::move(result_);
    }

private:
    enum class Stage : uint8_t { kIdle, kWork, kUnknown, kAct, kWait };
    struct Thread {
        StepId step = 0;
        Stage stage = Stage::kIdle;
        bool has_waited = false;
    };
    struct Latch {
        uint32_t reached = 0;
        std::vector<uint32_t> waiting;
    };
    // The end of a thread's idling, or with an edition, of the work of a core set's next thread.
    struct Event {
        double time = 0;
        uint32_t id = 0;
        uint32_t edition = 0;

        bool operator>(const Event& other) const {
            return std::tie(time, id, edition) > std::tie(other.time, other.id, other.edition);
        }
    };

    void go_on(uint32_t id) {
        Thread& thread = threads_[id];
        for (; thread.step < graph_.threads[id].end_step; thread = {thread.step + 1}) {
            const Step& step = graph_.steps[thread.step];
            const Portion portion =
                experiment_.speedup > 0 ? graph_.portions[experiment_.candidate][thread.step] : Portion();
            auto enter = [&](Stage stage, Stage next) {
                return thread.stage == stage && (thread.stage = next, true);
            };
            if (enter(Stage::kIdle, Stage::kWork) &&
                idle(id, step.idle_ns - experiment_.speedup * portion.idle_ns +
                             (thread.has_waited ? step.waking_ns : 0)))
                return;
            if (enter(Stage::kWork, Stage::kUnknown) &&
                work(id, step.work_ns - experiment_.speedup * portion.work_ns))
                return;
            if (enter(Stage::kUnknown, Stage::kAct) && step.unknown_ns > 0 &&
                idle(id, unknown_time(thread.step, portion)))
                return;
            result_.times[thread.step] = now_;
            if (step.action == Action::kReach) reach(step.target, thread.step);
            if (step.action == Action::kMark) {
                result_.marks[step.target] = now_;
                result_.marking_steps[step.target] = thread.step;
            }
            if (step.action != Action::kAwait || is_open(step)) continue;
            thread.stage = Stage::kWait;
            return latches_[need_of(step).latch].waiting.push_back(id);
        }
    }

    double unknown_time(StepId id, const Portion& portion) const {
        const double all_ns = graph_.steps[id].unknown_ns;
        const double plain_ns = all_ns - experiment_.speedup * portion.sleep_ns;
        if (experiment_.assumption == Assumption::kShorter)
            return plain_ns * std::max(1 - experiment_.speedup * portion.nearby, 0.0);
        if (experiment_.assumption != Assumption::kSameEnd) return plain_ns;
        return std::max(plain_ns, std::min(baseline_->times[id] - now_, kMostGrowth * all_ns));
    }

    // These two return false if there is nothing to do.
    bool idle(uint32_t id, double time_ns) {
        if (time_ns >= 1) events_.push({now_ + time_ns, id});
        return time_ns >= 1;
    }

    bool work(uint32_t id, double time_ns) {
        if (time_ns < 1) return false;
        const uint32_t index = graph_.threads[id].core_set;
        CoreSet& core_set = catch_up(index);
        core_set.working.emplace(core_set.done + time_ns, id);
        plan(index);
        return true;
    }

    CoreSet& catch_up(uint32_t index) {
        CoreSet& core_set = core_sets_[index];
        core_set.done += (now_ - core_set.since) * core_set.rate();
        if (core_set.rate() < 1)
            result_.crowded_ns += now_ - std::max(core_set.since, std::exchange(crowded_until_, now_));
        core_set.since = now_;
        return core_set;
    }

    void plan(uint32_t index) {
        CoreSet& core_set = core_sets_[index];
        core_set.edition++;
        if (!core_set.working.empty())
            events_.push(
                {now_ + std::max(core_set.working.top().first - core_set.done, 0.0) / core_set.rate(), index,
                 core_set.edition});
    }

    bool take_event() {
        while (!events_.empty() && events_.top().edition != 0 &&
               events_.top().edition != core_sets_[events_.top().id].edition)
            events_.pop();
        if (events_.empty()) return false;
        const Event event = events_.top();
        events_.pop();
        now_ = event.time;
        if (event.edition == 0) {
            ready_.push_back(event.id);
            return true;
        }
        CoreSet& core_set = catch_up(event.id);
        ready_.push_back(core_set.working.top().second);
        core_set.working.pop();
        plan(event.id);
        return true;
    }

    Need need_of(const Step& step) const {
        const Wait& wait = found_.waits[step.target];
        return experiment_.assumption == Assumption::kOtherNeeds ? wait.other_need.value_or(wait.need)
                                                                 : wait.need;
    }

    bool is_open(const Step& step) const {
        return latches_[need_of(step).latch].reached >= need_of(step).points;
    }

    void reach(LatchId id, StepId by) {
        Latch& latch = latches_[id];
        latch.reached++;
        // The threads at a barrier all need the same, so the first tells for the rest.
        if (latch.waiting.empty() || !is_open(graph_.steps[threads_[latch.waiting.front()].step])) return;
        for (const uint32_t thread : std::exchange(latch.waiting, {})) wake(thread, by);
    }

    void wake(uint32_t id, StepId by) {
        Thread& thread = threads_[id];
        const bool has_waited = result_.times[thread.step] < now_;
        if (has_waited) result_.opened_by[thread.step] = by;
        thread = {.step = thread.step + 1, .has_waited = has_waited};
        ready_.push_back(id);
    }

    // Clocks of two hosts, or a wrong guess, can make threads wait in a circle. The wait that really ended
    // first is let go.
    bool break_deadlock() {
        std::optional<uint32_t> first;
        auto end_of = [&](uint32_t id) { return graph_.steps[threads_[id].step].until; };
        for (uint32_t id = 0; id < threads_.size(); id++)
            if (threads_[id].stage == Stage::kWait && (!first || end_of(id) < end_of(*first))) first = id;
        if (!first) return false;
        std::erase(latches_[need_of(graph_.steps[threads_[*first].step]).latch].waiting, *first);
        wake(*first, Replay::kNoStep);
        return true;
    }

    const RunGraph& graph_;
    const Dependencies& found_;
    const Experiment experiment_;
    const Replay* baseline_;
    std::vector<Latch> latches_;
    std::vector<CoreSet> core_sets_;
    std::vector<Thread> threads_;
    std::vector<uint32_t> ready_;
    Earliest<Event> events_;
    double now_ = 0;
    double crowded_until_ = 0;
    Replay result_;
};

}  // namespace

Replay replay(const RunGraph& graph, const Dependencies& found, size_t marks, const Experiment& experiment,
              const Replay* baseline) {
    return Player(graph, found, marks, experiment, baseline).play();
}

}  // namespace luge::analysis::causal
