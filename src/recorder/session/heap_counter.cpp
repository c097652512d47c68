#include "recorder/session/heap_counter.h"

#include "recorder/drain/heap_log.h"
#include "trace/arguments.h"
#include "trace/heap/totals.h"

namespace luge::recorder {
namespace {

using trace::Nanos;

// The end of a process takes a while to become known.
constexpr Nanos kLagNs = 30'000'000;
// A value stands for a thousandth of the run so far, within these limits.
constexpr Nanos kShortestStepNs = 200'000;
constexpr Nanos kLongestStepNs = 50'000'000;

}  // namespace

struct HeapCounter::Replaying {
    Replaying(uint32_t interval, bool has_window)
        : replay(nullptr, interval), is_sampled(interval != 0), stores_totals(!has_window) {
        replay.ledger().keep_ended();
    }

    // Each step has its highest value, so that no peak is missed.
    std::vector<Value> run(HeapLog::Written written, Nanos until) {
        for (trace::HeapReplay::Source& block : written.blocks) replay.add(std::move(block));
        for (const trace::Process& process : written.ended) {
            replay.add_end(process.id, process.end);
            ended[process.id] = std::make_shared<const trace::Process>(process);
        }
        std::vector<Value> values;
        while (time < until) {
            const Nanos next =
                std::min(until, time + std::clamp(time / 1000, kShortestStepNs, kLongestStepNs));
            if (stores_totals)
                replay.run_with_snapshots_until(next);
            else
                replay.run_until(next);
            replay.ledger().for_each_level([&](trace::ProcessId process, trace::HeapLedger::Level& level) {
                const uint64_t highest = std::exchange(level.highest, level.live);
                if (std::exchange(shown[process], highest) != highest)
                    values.push_back({process, time, highest});
            });
            replay.ledger().take_ended(!stores_totals,
                                       [&](trace::ProcessId process, trace::HeapLedger::Level level) {
                                           if (shown[process] != level.highest)
                                               values.push_back({process, time, level.highest});
                                           values.push_back({process, next, level.live, ended[process]});
                                           ended.erase(process);
                                           shown.erase(process);
                                       });
            time = next;
        }
        return values;
    }

    trace::HeapReplay replay;
    bool is_sampled;
    bool stores_totals;
    Nanos time = 0;
    std::map<trace::ProcessId, uint64_t> shown;
    std::map<trace::ProcessId, std::shared_ptr<const trace::Process>> ended;
};

HeapCounter::HeapCounter(DrainContext& context, uint32_t interval, const std::optional<trace::Window>& window)
    : context_(context),
      has_timeline_(!window || !window->keeps_sums),
      replaying_(std::make_unique<Replaying>(interval, window.has_value())) {}

HeapCounter::~HeapCounter() {
    if (values_.valid()) values_.wait();
}

void HeapCounter::follow(Nanos settled) {
    catch_up();
    // Where no thread can be started, the work is done when its result is asked for.
    values_ = std::async(std::launch::async | std::launch::deferred, &Replaying::run, replaying_.get(),
                         context_.heap->take_written(), settled - kLagNs);
}

void HeapCounter::catch_up() {
    if (!values_.valid()) return;
    for (const Value& value : values_.get()) {
        if (!has_timeline_) break;
        const trace::Track description{
            .process = value.process, .type = trace::Track::Type::kCounters, .name = "heap"};
        const auto track = tracks_.try_emplace(value.process, context_, description).first;
        const trace::NameId name = context_.functions.own_name({.kind = trace::Kind::kCounter,
                                                                .text = "live bytes",
                                                                .role = trace::Role::kCounter,
                                                                .group = "heap"});
        std::string arguments;
        trace::append_argument(arguments, {std::string(trace::kValueKey), static_cast<double>(value.bytes)});
        track->second.add_instant(name, arguments, value.time);
        if (!value.ended) continue;
        context_.writer.write(*value.ended);  // a flight recorder may have dropped it meanwhile
        track->second.end();
        tracks_.erase(track);
    }
    for (auto& [process, track] : tracks_) track.flush();
}

void HeapCounter::finish(Nanos end) {
    follow(end + kLagNs);
    catch_up();
    if (!replaying_->stores_totals || replaying_->replay.was_overtaken()) return;
    std::string block;
    append_heap_totals(block, replaying_->replay, end);
    context_.writer.write_blocks(block);
}

HeapSummary HeapCounter::summary() const {
    trace::HeapLedger& ledger = replaying_->replay.ledger();
    return {ledger.allocated().blocks(), ledger.peak_bytes(), replaying_->is_sampled};
}

}  // namespace luge::recorder
