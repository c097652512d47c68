#include "formats/rocprof/domain.h"

#include <algorithm>

#include "formats/statistics_csv.h"
#include "support/text.h"

namespace luge::formats::rocprof {

Group::Group(std::string_view text, size_t ordinal) : name(text), field(csv_string(text)), number(ordinal) {}

analysis::NameStatistics Group::statistics() const {
    analysis::NameStatistics row = row_;
    row.durations.add(tally_);
    row.summed_ns = row.durations.sum();
    row.timed_calls = row.calls;
    return row;
}

void write_statistics(std::span<const Group* const> groups, const std::filesystem::path& path) {
    std::vector<std::pair<std::string_view, analysis::NameStatistics>> rows;
    double all_ns = 0;
    for (const Group* group : groups)
        all_ns += static_cast<double>(rows.emplace_back(group->name, group->statistics()).second.summed_ns);
    std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second.summed_ns; });
    Output output(path);
    output.print("{}\n", kRocprofHeads);
    for (const auto& [name, row] : rows) output.print("{}\n", rocprof_fields(name, row, all_ns));
    output.flush();
}

Group& Domain::group(std::string_view name) {
    if (const auto known = by_name_.find(name); known != by_name_.end()) return *known->second;
    Group& added = groups_.emplace_back(name, groups_.size() + 1);
    by_name_[added.name] = &added;
    return added;
}

void Domain::add(Group& group, uint64_t duration, std::string_view line) {
    if (!output_) output_.emplace(folder_ / trace_file).print("{}\n", heads_);
    group.add(duration);
    all_.add(duration);
    output_->write(line);
}

void Domain::finish() {
    if (!output_) return;
    output_->flush();
    std::vector<const Group*> groups;
    groups.reserve(groups_.size());
    for (const Group& group : groups_) groups.push_back(&group);
    write_statistics(groups, folder_ / statistics_file);
}

}  // namespace luge::formats::rocprof
