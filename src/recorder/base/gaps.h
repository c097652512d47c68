// Notes what the trace lacks, in the trace itself and for the closing summary. Safe from any thread.
#pragma once

#include <algorithm>
#include <mutex>
#include <vector>

#include "trace/file_writer.h"

namespace luge::recorder {

class Gaps {
public:
    explicit Gaps(trace::FileWriter& writer) : writer_(writer) {}

    void add(const trace::Gap& gap) {
        writer_.write(gap);
        std::scoped_lock lock(mutex_);
        if (gap.is_chosen || std::ranges::count(first_, gap.what) > 0) return;
        if (first_.size() < kKept)
            first_.push_back(gap.what);
        else if (first_.size() == kKept)
            first_.emplace_back("`luge info` lists more that is missing");
    }

    // The first few distinct gaps, without those that the user's options have asked for.
    std::vector<std::string> first() const {
        std::scoped_lock lock(mutex_);
        return first_;
    }

private:
    static constexpr size_t kKept = 3;

    trace::FileWriter& writer_;
    mutable std::mutex mutex_;
    std::vector<std::string> first_;
};

}  // namespace luge::recorder
