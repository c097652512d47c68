#include "recorder/flight/slow_call_snapshots.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "support/error.h"
#include "trace/layout.h"

namespace luge::recorder {

namespace fs = std::filesystem;

void SlowCallSnapshots::consider(std::vector<CallMeter::Call> calls) {
    if (calls.empty()) return;
    slow_calls_ += calls.size();
    const auto candidates = calls.begin() + static_cast<ptrdiff_t>(std::min(calls.size(), most_));
    std::ranges::partial_sort(calls, candidates, std::greater(), &CallMeter::Call::duration);
    auto duration_of = [](const std::shared_ptr<Snapshot>& snapshot) { return snapshot->call.duration; };

    std::scoped_lock lock(mutex_);
    for (const CallMeter::Call& call : std::span(calls.begin(), candidates)) {
        if (kept_.size() == most_) {
            const Snapshot& fastest = *kept_.back();
            if (call.duration <= fastest.call.duration) return;
            if (fastest.state == State::kBeingSaved || fastest.state == State::kSaved)
                displaced_.push_back(fastest.folder);
            kept_.pop_back();
        }
        kept_.insert(std::ranges::upper_bound(kept_, call.duration, std::greater(), duration_of),
                     std::make_shared<Snapshot>(
                         Snapshot{{triggers_.describe(call).text, call.track, call.end, call.duration}}));
        // Later calls do not put the capture off, or a stream of them would never be captured.
        if (!waiting_since_) waiting_since_ = call.end;
    }
}

void SlowCallSnapshots::capture(const trace::FilePrefix& written, const fs::path& file) {
    if (!std::exchange(waiting_since_, std::nullopt)) return;
    std::unique_lock lock(mutex_);
    file_ = file;
    for (const std::shared_ptr<Snapshot>& snapshot : kept_) {
        if (snapshot->state != State::kWaiting) continue;
        snapshot->state = State::kCaptured;
        snapshot->folder = fmt::format("{}{}", trace::kSnapshotPrefix, ++last_number_);
        snapshot->source = written;
    }
    // The thread starts no earlier, so that it inherits the signal mask under which the program's signals are
    // passed on.
    try {
        if (!worker_.joinable()) worker_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
    } catch (const std::system_error&) {
        std::stop_source when_idle;  // without a thread, the work is done here
        when_idle.request_stop();
        lock.unlock();
        work(when_idle.get_token());
    }
    changed_.notify_one();
}

void SlowCallSnapshots::forget_waiting() {
    waiting_since_.reset();
    std::scoped_lock lock(mutex_);
    std::erase_if(kept_, [](const auto& snapshot) { return snapshot->state == State::kWaiting; });
}

void SlowCallSnapshots::work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    auto next = [this] { return std::ranges::find(kept_, State::kCaptured, &Snapshot::state); };
    while (changed_.wait(lock, stop, [&] { return !displaced_.empty() || next() != kept_.end(); })) {
        if (displaced_.empty()) {
            save(std::shared_ptr(*next()), lock);
            continue;
        }
        const fs::path file = file_.parent_path() / displaced_.back() / file_.filename();
        displaced_.pop_back();
        lock.unlock();
        unlink(file.c_str());
        rmdir(file.parent_path().c_str());
        lock.lock();
    }
}

void SlowCallSnapshots::save(const std::shared_ptr<Snapshot>& snapshot, std::unique_lock<std::mutex>& lock) {
    snapshot->state = State::kBeingSaved;
    const fs::path file = file_.parent_path() / snapshot->folder / file_.filename();
    lock.unlock();
    std::optional<std::string> failure;
    try {
        mkdir(file.parent_path().c_str(), 0700);  // if that fails, saving says why
        saver_.save(snapshot->source, file, snapshot->call);
    } catch (const std::exception& error) {
        failure = fmt::format("a snapshot could not be saved: {}", error.what());
        rmdir(file.parent_path().c_str());
    }
    snapshot->source = {};
    lock.lock();
    snapshot->state = failure ? State::kFailed : State::kSaved;
    if (failure) failure_ = failure;
}

void SlowCallSnapshots::finish(FlightSummary& summary) {
    worker_ = {};  // it stops when it has nothing left to do
    summary.slow_calls = slow_calls_;
    for (const std::shared_ptr<Snapshot>& snapshot : kept_) {
        if (snapshot->state == State::kSaved) summary.snapshots.push_back({snapshot->folder, snapshot->call});
    }
    if (failure_) summary.failures.push_back(*failure_);
}

}  // namespace luge::recorder
