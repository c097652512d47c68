#include "recorder/drain/thread_drain.h"

#include <fmt/core.h>
#include <linux/futex.h>

#include <algorithm>
#include <cstring>

#include "recorder/drain/pending_values.h"
#include "trace/sample_note.h"

namespace luge::recorder {

using channel::MessageType;
using channel::Probe;
using channel::Record;
using trace::Nanos;

namespace {

constexpr uint64_t kMostCallsTakenBack = 8;

constexpr bool is(Record record, Probe kind) { return record.kind() == static_cast<unsigned>(kind); }

constexpr bool changes_lanes(MessageType type) {
    return type == MessageType::kRange || type == MessageType::kLaunch || type == MessageType::kOperation;
}

// The runtime then forgets those that are open, so their exits go unrecorded.
constexpr bool ends_chosen_calls(const StackJump& jump) {
    return jump.leaving != channel::Leaving::kForGood || jump.to < jump.from;
}

}  // namespace

size_t ThreadDrain::look() {
    if (!ended_by_ && ring_.header().thread.owner.load() == FUTEX_OWNER_DIED) ended_by_ = context_.now;
    if (!ring_.look()) report_damage();
    return ring_.backlog();
}

Nanos ThreadDrain::time_of(uint64_t ticks) const {
    Nanos time = context_.clock(ticks);
    return time < time_ || time > context_.now + kLatestAfterRoundStart ? time_ : time;
}

void ThreadDrain::drain(Heat* heat) {
    if (heat != nullptr) heat->set_track(track_.id);
    if (builder_) builder_->set_heat(heat);
    while (!waiting_since_) {
        std::span<const Record> run = ring_.next_run();
        if (run.empty()) break;
        size_t done = !builder_                    ? 0
                      : context_.scope.is_narrow() ? read_calls<true>(run, *builder_)
                                                   : read_calls<false>(run, *builder_);
        if (builder_) done += read_labels(run.subspan(done), *builder_);
        if (builder_) done += read_event_messages(run.subspan(done));
        if (done == 0) done = read_other(run);
        ring_.consume(done);
    }
    if (!builder_) return;
    builder_->set_heat(nullptr);
    report_crossings();
}

// The recorder's hot loop. Returns how many records it read.
template <bool kHasScope>
size_t ThreadDrain::read_calls(std::span<const Record> run, StackBuilder& builder) {
    const ClockLine clock = context_.clock;
    const Nanos latest = context_.now + kLatestAfterRoundStart;
    FunctionTable& functions = context_.functions;
    const size_t function_count = is_paused_ ? 0 : functions.size();
    Nanos time = time_;
    uint64_t entries = 0;
    const Record* next = run.data();
    for (const Record* end = next + run.size(); next != end; next++) {
        __builtin_prefetch(next + kPrefetchedRecords);
        const Record record = *next;
        const uint64_t stack = record.stack();
        if (record.kind() > static_cast<unsigned>(Probe::kJump) || stack == 0) [[unlikely]]
            break;
        const Nanos stamped = clock(record.ticks());
        if (stamped >= time && stamped <= latest) [[likely]]
            time = stamped;
        const uint32_t payload = record.payload();
        if (is(record, Probe::kExit)) {
            builder.exit(stack, time);
        } else if (is(record, Probe::kEnter)) {
            if (payload >= function_count) [[unlikely]] {
                if (is_paused_)
                    builder.pass_entry();
                else if (!enter_chosen(payload, stack, time))
                    break;
                continue;
            }
            if (kHasScope && passes_over(payload, stack, time)) continue;
            uint32_t state = functions.state(payload);
            if (state >= kFirstCounterState) [[unlikely]] {
                if (state == kUnnamedState) state = functions.name(payload);
                if (state >= kFirstCounterState) {
                    count_entry(state - kFirstCounterState);
                    continue;
                }
            }
            entries++;
            if (const Record after = next + 1 != end ? next[1] : record;
                is(after, Probe::kExit) && after.stack() == stack) {
                const Nanos left = clock(after.ticks());
                if (left <= latest && builder.try_add_leaf(payload, state, stack, time, left)) [[likely]] {
                    time = left;
                    next++;
                    continue;
                }
            }
            builder.enter(payload, state, stack, time);
        } else if (is(record, Probe::kTailCall)) {
            builder.tail_call(payload, stack, time);
        } else {
            read_jump(payload, stack, time);
        }
    }
    time_ = time;
    timed_calls_ += entries;
    return next - run.data();
}

bool ThreadDrain::passes_over(FunctionId function, uint64_t stack, Nanos time) {
    FunctionTable& functions = context_.functions;
    if (!builder_->passes_over(function, stack, functions.is_root(function), context_.scope, time))
        return false;
    untimed_entries_++;
    // A budget must see what these cost too.
    if (Heat* heat = builder_->heat(); heat != nullptr && !functions.is_demoted(function)) {
        const uint32_t state = functions.state(function);
        heat->add_call(function, state != kUnnamedState ? state : functions.name(function), 0, time);
    }
    return true;
}

void ThreadDrain::count_entry(uint32_t place) {
    builder_->pass_entry();
    untimed_entries_++;
    counted_from_records_.resize(context_.functions.counted_names().size());
    counted_from_records_[place]++;
    last_counted_record_ = {place, builder_->writer().time()};
}

// Returns false if the payload is not that of a chosen call.
bool ThreadDrain::enter_chosen(uint32_t payload, uint64_t stack, Nanos time) {
    const FunctionTable& functions = context_.functions;
    const auto [place, shift] = channel::ChosenCall::from(payload);
    if (shift > channel::ChosenCall::kMostShift || place >= functions.counted_names().size()) return false;
    // A pending tail call has most likely gone to an earlier call, which was counted.
    if (shift != 0) builder_->pass_entry();
    builder_->enter(functions.counted_function(place), functions.counted_names()[place], stack, time);
    if (shift != 0)
        builder_->writer().note(trace::kWeightNote, trace::weight_note(uint64_t{1} << shift), time);
    timed_calls_++;
    return true;
}

// The runtime cannot tell whether a jump leaves its function, and so ends a chosen call at any.
void ThreadDrain::read_jump(uint32_t target, uint64_t stack, Nanos time) {
    if (!builder_->jump(target, stack, time) &&
        context_.functions.is_demoted(builder_->calls().back().function))
        builder_->exit(stack, time);
}

// Reads the first record of the run, unless it needs its turn. Returns how many it read.
size_t ThreadDrain::read_other(std::span<const Record> run) {
    const Record record = run.front();
    const Nanos time = time_of(record.ticks());
    if (builder_ && is(record, Probe::kLeave) &&
        record.payload() <= static_cast<uint32_t>(channel::Leaving::kToResume)) {
        untimed_entries_++;  // with its landing, it costs as much as a call
        jump_ = {.from = record.stack(), .leaving = static_cast<channel::Leaving>(record.payload())};
        return 1;
    }
    if (builder_ && is(record, Probe::kLand) && record.payload() == 0) {
        jump_.to = record.stack();
        if (!process_->fibers.stays_on(*running_stack_, jump_)) {
            waiting_since_ = time;
            return 0;
        }
        if (jump_.leaving == channel::Leaving::kForGood || jump_.to > jump_.from + 8)
            builder_->unwind(jump_.from, jump_.to, time_ = time);
        if (ends_chosen_calls(jump_)) drop_frames_from(0, time_ = time);
        return 1;
    }
    if (builder_ && record.kind() == channel::kLabelUse && record.stack() == 0) {
        waiting_since_ = time + label_patience_;  // for its definition, which another thread has sent
        return 0;
    }
    const size_t records = channel::message_records(channel::message_size(record.payload()));
    if (record.kind() != channel::kMessage || record.stack() != 0 || records > run.size()) {
        report_damage();
        return 1;
    }
    const MessageType type = channel::message_type(record.payload());
    const std::string_view bytes(reinterpret_cast<const char*>(run.data() + 1),
                                 channel::message_size(record.payload()));
    if (builder_ && type == MessageType::kEvents) {
        waiting_since_ = time + label_patience_;  // for a definition, as above
        return 0;
    } else if (builder_ && type >= MessageType::kCallStart && type <= MessageType::kDescriptor) {
        const bool is_sound = type == MessageType::kCallStart    ? read_call_start(bytes, time)
                              : type == MessageType::kCallResult ? read_call_result(bytes, time)
                                                                 : values_.describe(bytes);
        if (!is_sound) report_damage();
    } else if (builder_ && (type == MessageType::kWaitedForRoom || type == MessageType::kWaitedForPlans) &&
               records == 2) {
        // It has asked for each module meanwhile, so the wait may begin before the thread's latest record.
        const Nanos start = std::min(std::max(context_.clock(run[1].low), builder_->writer().time()), time);
        const char* name =
            type == MessageType::kWaitedForRoom ? "luge: waiting for the recorder" : "luge: placing probes";
        time_ = time;
        // The wait at start-up delays no call, and would only crowd the statistics of a short run.
        if (type == MessageType::kWaitedForRoom || builder_->depth() > 0)
            builder_->add_wait(context_.functions.own_name({.kind = trace::Kind::kLuge, .text = name}), start,
                               time);
        // Messages that it sent while it waited have moved the thread's time on.
        waited_ += time - std::clamp(context_.clock(run[1].low), std::min(waited_until_, start), start);
        waited_until_ = time;
    } else if (builder_ && type == MessageType::kValue) {
        if (!add_value_piece(pending_values_, bytes)) report_damage();
    } else if (builder_ && type == MessageType::kSwitched && records == 2) {
        note_switch(static_cast<channel::Switched>(run[1].low), time_ = time);
    } else if (type != MessageType::kPadding) {
        waiting_since_ = time;
        return 0;
    }
    return records;
}

std::optional<Message> ThreadDrain::take_turn() {
    const Nanos time = std::exchange(waiting_since_, std::nullopt).value_or(time_);
    std::span<const Record> run = ring_.next_run();
    if (run.empty()) return std::nullopt;
    const Record record = run.front();
    if (record.kind() == channel::kLabelUse) {
        take_turn_of_label(record.stack() == 0 && context_.labels.find(channel::label_id(record.payload())),
                           1);
        return std::nullopt;
    }
    const bool is_message = record.kind() == channel::kMessage;
    const uint32_t size = channel::message_size(record.payload());
    if (builder_ && is_message && channel::message_type(record.payload()) == MessageType::kEvents &&
        channel::message_records(size) <= run.size()) {
        take_turn_of_label(knows_labels({reinterpret_cast<const char*>(run.data() + 1), size}),
                           channel::message_records(size));
        return std::nullopt;
    }
    time_ = time;
    // A salvage may define a label a second time.
    if (is_message && changes_lanes(channel::message_type(record.payload())))
        has_unsaved_ranges_ = true;
    else if (!is_message || channel::message_type(record.payload()) != MessageType::kLabel)
        unsaved_ = true;
    if (!is_message || channel::message_records(size) > run.size()) {
        if (builder_ && is(record, Probe::kLand)) switch_stacks(time);
        ring_.consume(1);
        return std::nullopt;
    }
    Message message{
        channel::message_type(record.payload()), time, {reinterpret_cast<const char*>(run.data() + 1), size}};
    ring_.consume(channel::message_records(size));
    return message;
}

void ThreadDrain::switch_stacks(Nanos time) {
    const Fibers::StackPtr left = running_stack_;
    left->parked = builder_->park(time);
    const Fibers::StackPtr next = process_->fibers.land(left, own_stack_, jump_);
    uint64_t from = jump_.from;
    if (next != left) {
        from = next->parked_at;
        left->parked_at = jump_.from;
        resume(next, time);
    } else {
        left->parked = {};
    }
    // Landing where it was parked leaves a stack's frames as they are, even that of the switching function.
    if (jump_.to != from) builder_->unwind(from, jump_.to, time);
    if (next == left && ends_chosen_calls(jump_)) drop_frames_from(0, time);
    close_abandoned_fibers(time);
}

void ThreadDrain::resume(const Fibers::StackPtr& stack, Nanos time) {
    if (!stack->id) {
        stack->id = ++context_.fibers;
        context_.writer.write(
            trace::Fiber{*stack->id, track_.process, stack->origin == Stack::Origin::kInferred});
    }
    stack->parked.drop([this](FunctionId function) { return context_.functions.is_demoted(function); });
    builder_->resume(*stack->id, std::exchange(stack->parked, {}), time);
    running_stack_ = stack;
    unsaved_ = true;
}

void ThreadDrain::close_abandoned_fibers(Nanos time) {
    std::vector<Fibers::StackPtr> abandoned = process_->fibers.take_abandoned();
    if (abandoned.empty()) return;
    const Fibers::StackPtr running = running_stack_;
    running->parked = builder_->park(time);
    for (const Fibers::StackPtr& fiber : abandoned) {
        resume(fiber, time);
        builder_->close_all(time);
    }
    resume(running, time);
}

void ThreadDrain::start(std::shared_ptr<TracedProcess> process, trace::Track track,
                        const channel::ThreadStart& start) {
    process_ = std::move(process);
    process_->live_threads++;
    track_ = std::move(track);
    handle_ = start.handle;
    counted_until_ = time_;
    known_places_ = context_.functions.counted_names().size();
    running_stack_ = own_stack_ = std::make_shared<Stack>(
        Stack{.origin = Stack::Origin::kThread, .high = channel::stack_address(start.stack_top), .id = 0});
    builder_.emplace(
        trace::TrackWriter(context_.writer, track_.id, context_.clock.step_ns, context_.block_events),
        *process_);
    context_.writer.write(track_);
}

void ThreadDrain::inherit(ParkedFrames frames, Nanos time) {
    for (trace::Frame& frame : frames.frames) frame = {.name = frame.name, .inherited = true, .start = time};
    frames.since = time;
    own_stack_->parked = std::move(frames);
    resume(own_stack_, time);
}

void ThreadDrain::begin_anew(Nanos time) {
    if (!builder_) return;
    builder_->begin_anew(time_ = std::max(time_, time));
    untimed_entries_ += std::exchange(timed_calls_, 0);
    counted_calls_ = 0;
    unsaved_ = true;
}

void ThreadDrain::rename(std::string name) {
    track_.name = std::move(name);
    context_.writer.write(track_);
}

void ThreadDrain::drop_demoted_frames() {
    // A salvage would only count the calls that are still pending, and have none to estimate from.
    unsaved_ |= builder_ && builder_->writer().pending();
    drop_frames_from(std::exchange(known_places_, context_.functions.counted_names().size()), time_);
}

void ThreadDrain::drop_frames_from(uint32_t first_place, Nanos time) {
    const FunctionTable& functions = context_.functions;
    auto unwanted = [&](FunctionId function) {
        return functions.is_demoted(function) && functions.place_of(function) >= first_place;
    };
    if (!builder_ || std::ranges::none_of(builder_->calls(), unwanted, &OpenCall::function)) return;
    ParkedFrames open = builder_->park(time);
    open.drop(unwanted);
    builder_->resume(builder_->writer().stack(), std::move(open), time);
    unsaved_ = true;
}

std::span<channel::Counter> ThreadDrain::counters() const {
    if (ring_.header().counts.load() == 0) return {};
    return context_.channel.counters(area_, context_.functions.counted_names().size());
}

void ThreadDrain::write_counts(bool read_counters) {
    std::span<const trace::NameId> names = context_.functions.counted_names();
    read_counters = read_counters && ring_.header().counts.load() != 0;
    if (counted_from_records_.empty() && !read_counters) return;
    std::vector<uint64_t> calls = std::exchange(counted_from_records_, {});
    calls.resize(names.size());
    const Nanos until = std::max({context_.salvaging ? 0 : context_.now, time_, counted_until_});
    if (read_counters) {
        counters_written_.resize(names.size());
        std::vector<uint64_t> counters = counters_written_;
        std::ranges::transform(this->counters(), counters.begin(), &channel::Counter::calls);
        // No thread makes more than one call a nanosecond.
        const auto most = static_cast<uint64_t>(context_.now - counted_until_ + kLatestAfterRoundStart);
        for (size_t place = 0; place < names.size(); place++) {
            const uint64_t added = counters[place] - counters_written_[place];
            // The last reading may have had a call that was then chosen, or one for each level of signal
            // handlers.
            if (-added <= kMostCallsTakenBack)
                counters[place] = counters_written_[place];
            else if (added > most)
                report_damage();
            else
                calls[place] += added;
        }
        counters_unsaved_ |= counters != counters_written_;
        counters_written_ = std::move(counters);
    }
    std::vector<trace::Count> counts;
    for (size_t place = 0; place < names.size(); place++) {
        if (calls[place] > 0) counts.push_back({names[place], calls[place]});
        counted_calls_ += calls[place];
    }
    context_.writer.write_counts(track_.id, counted_until_, until, counts);
    if (read_counters) counted_until_ = until;
}

// Counted calls leave no frames, so this is all that tells where in them a thread crashed or hangs.
void ThreadDrain::describe_last_counted() {
    channel::LastCounted last = ring_.last_counted();
    if (last.place_plus_one == 0 && last_counted_record_)
        last = {last_counted_record_->first + 1, last_counted_record_->second != builder_->writer().time()};
    std::span<const trace::NameId> names = context_.functions.counted_names();
    if (last.place_plus_one == 0 || last.place_plus_one > names.size()) return;
    const trace::LastCounted described{names[last.place_plus_one - 1], last.is_overtaken == 0};
    if (std::exchange(track_.last_counted, described) != described) context_.writer.write(track_);
}

void ThreadDrain::flush() {
    if (!builder_) return;
    describe_last_counted();
    write_out();
}

void ThreadDrain::write_out() {
    report_crossings();
    unsaved_ |= builder_->writer().pending() || !counted_from_records_.empty();
    builder_->writer().flush();
    write_counts(true);
}

void ThreadDrain::finish(Nanos time, bool last_of_process) {
    if (!builder_) return;
    describe_last_counted();
    time_ = std::max(time_, time);
    builder_->close_all(time_);
    if (running_stack_ != own_stack_) {
        resume(own_stack_, time_);
        builder_->close_all(time_);
    }
    if (last_of_process) {
        process_->fibers.abandon_all();
        close_abandoned_fibers(time_);
    }
    write_out();
}

void ThreadDrain::report_damage() {
    if (std::exchange(damaged_, true)) return;
    context_.gaps.add(
        {.what = fmt::format(
             "the program overwrote the event buffer of thread {}, so calls may be missing or wrong",
             track_.tid),
         .process = process_ ? std::optional(track_.process) : std::nullopt,
         .time = time_,
         .cuts_recording = true});
}

}  // namespace luge::recorder
