#include "support/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace luge {
namespace {

using namespace std::chrono_literals;

constexpr auto kDelayBeforeFirstUpdate = 400ms;
constexpr auto kInterval = 100ms;
constexpr const char* kClearLine = "\r\x1b[K";

}  // namespace

Progress::Progress(std::string label, uint64_t total)
    : label_(std::move(label)),
      total_(total),
      wanted_(!label_.empty() && total > 0 && (state_ != nullptr || isatty(STDERR_FILENO))),
      next_update_(Clock::now() + kDelayBeforeFirstUpdate) {}

Progress::~Progress() {
    if (shown_) std::fputs(kClearLine, stderr);
}

void Progress::add(uint64_t done) {
    if (!wanted_) return;
    std::lock_guard lock(mutex_);
    done_ = std::min(total_, done_ + done);
    if (state_ != nullptr) {
        state_->fraction = static_cast<double>(done_) / static_cast<double>(total_);
        if (Clock::now() > state_->wanted_until.load()) throw Abandoned();
        return;
    }
    if (Clock::now() < next_update_) return;
    next_update_ = Clock::now() + kInterval;
    shown_ = true;
    std::fputs(fmt::format("{}{}… {}%", kClearLine, label_, done_ * 100 / total_).c_str(), stderr);
}

}  // namespace luge
