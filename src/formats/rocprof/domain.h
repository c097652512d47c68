// One domain of rocprofv3's CSV files: a file of records, and their statistics.
#pragma once

#include <deque>
#include <filesystem>
#include <optional>
#include <span>
#include <unordered_map>

#include "analysis/statistics.h"
#include "support/output.h"

namespace luge::formats::rocprof {

// The records of one name or of one domain.
class Group {
public:
    Group(std::string_view text, size_t ordinal);

    void add(uint64_t duration) {
        tally_.add(duration);
        if (++row_.calls % kMostInTally == 0) row_.durations.add(std::exchange(tally_, {}));
    }
    uint64_t records() const { return row_.calls; }
    analysis::NameStatistics statistics() const;

    const std::string name;
    const std::string field;
    const size_t number;  // from 1, within its domain

private:
    static constexpr uint64_t kMostInTally = 1U << 31;

    analysis::Tally tally_;
    analysis::NameStatistics row_;
};

void write_statistics(std::span<const Group* const> groups, const std::filesystem::path& path);

class Domain {
public:
    Domain(std::filesystem::path folder, std::string_view label, const std::string& stem,
           std::string_view heads)
        : trace_file(stem + "_trace.csv"),
          statistics_file(stem + "_stats.csv"),
          folder_(std::move(folder)),
          heads_(heads),
          all_(label, 0) {}

    Group& group(std::string_view name);
    void add(Group& group, uint64_t duration, std::string_view line);
    // Without records, there are no files.
    void finish();
    const Group& all() const { return all_; }

    const std::string trace_file;
    const std::string statistics_file;

private:
    const std::filesystem::path folder_;
    const std::string_view heads_;
    std::optional<Output> output_;
    Group all_;
    std::deque<Group> groups_;
    std::unordered_map<std::string_view, Group*> by_name_;
};

}  // namespace luge::formats::rocprof
