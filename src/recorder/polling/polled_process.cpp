#include "recorder/polling/polled_process.h"

#include <algorithm>
#include <tuple>

namespace luge::recorder {
namespace {

// The time between two reads of the mappings, as a multiple of what one read takes. They are read even if
// their total size is unchanged, since one library may replace another.
constexpr int64_t kReadsApartAfterChange = 50;
constexpr int64_t kReadsApart = 500;
// A read that took longer was probably preempted.
constexpr int64_t kMostCostPerRegionNs = 5'000;

bool is_same(const Region& a, const Region& b) {
    return std::tie(a.start, a.end, a.offset, a.path) == std::tie(b.start, b.end, b.offset, b.path);
}

}  // namespace

void PolledProcess::update(int tid, const TaskStat& stat, int64_t now) {
    const int64_t reads_apart = stat.mapped_bytes != mapped_bytes_ ? kReadsApartAfterChange : kReadsApart;
    if (stat.layout == layout_ && now < read_at_ + reads_apart * read_cost_) return;
    layout_ = stat.layout;
    mapped_bytes_ = stat.mapped_bytes;
    read_code(tid);
}

const PolledProcess::Code& PolledProcess::code_with(int tid, uint64_t address) {
    if (region_at(*code_, address) == nullptr) read_code(tid);
    return code_;
}

void PolledProcess::read_code(int tid) {
    read_at_ = monotonic_now();
    std::vector<Region> regions = read_regions(std::filesystem::path("/proc") / std::to_string(tid));
    read_cost_ = std::min(monotonic_now() - read_at_, kMostCostPerRegionNs * (std::ssize(regions) + 10));
    uses_io_uring_ = std::ranges::count(regions, "anon_inode:[io_uring]", &Region::path) > 0;
    std::erase_if(regions, [](const Region& region) { return !region.is_code; });
    // A process that has just ended has no mappings, but its last samples need them.
    if (regions.empty() || std::ranges::equal(regions, *code_, is_same)) return;
    code_ = std::make_shared<const std::vector<Region>>(std::move(regions));
    aversion_.reset();
}

std::string_view PolledProcess::aversion(int tid, const TaskStatus& status, PtraceAversion& checker) {
    // The first call on a new ring or into a new library may come at once, so this cannot wait for `update`.
    if (std::exchange(mapped_but_data_kb_, status.mapped_but_data_kb) != status.mapped_but_data_kb)
        read_code(tid);
    if (uses_io_uring_) return "uses io_uring, whose waits a ptrace stop would cut short";
    if (!aversion_) {
        aversion_ = checker.of_libraries(tid, *code_);
        if (aversion_->empty()) aversion_ = checker.of_program(tid);
    }
    return *aversion_;
}

void PolledProcess::count_sleeper(uint64_t signals, int change) {
    if (signals != 0 && (sleepers_[signals] += change) == 0) sleepers_.erase(signals);
}

uint64_t PolledProcess::sleepers_signals() const {
    uint64_t all = 0;
    for (const auto& [signals, count] : sleepers_) all |= signals;
    return all;
}

}  // namespace luge::recorder
