// luge-verify [--attached] FILE|FOLDER...: plans each x86-64 program and shared library, and verifies the
// plan. With --attached, it is the plan of `record --pid`, which also has removals and copies. Prints each
// fault and the totals. Exits with 1 if there was a fault.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "binary/debug_files.h"
#include "patch/planner.h"
#include "patch/verifier/verifier.h"
#include "support/error.h"

namespace luge::verifier {
namespace {

namespace fs = std::filesystem;

class Sweep {
public:
    explicit Sweep(bool is_attached) : options_{.is_removable = is_attached, .is_running = is_attached} {}

    void add(const fs::path& path) {
        if (!fs::is_directory(path)) return check(binary::ElfFile(path));
        std::vector<fs::path> paths;
        for (const auto& entry :
             fs::recursive_directory_iterator(path, fs::directory_options::skip_permission_denied))
            if (!entry.is_symlink() && entry.is_regular_file()) paths.push_back(entry.path());
        std::ranges::sort(paths);
        for (const fs::path& member : paths)
            if (std::optional<binary::ElfFile> file = binary::try_to_open(member)) check(*file);
    }

    bool report() const {
        size_t traceable =
            by_reason_.contains(patch::SkipReason::kNone) ? by_reason_.at(patch::SkipReason::kNone) : 0;
        fmt::print(
            "{} files verified, {} left out; {} functions, {} traceable ({:.2f}%); {} faults\n", files_,
            left_out_, functions_, traceable,
            100.0 * static_cast<double>(traceable) / static_cast<double>(std::max<size_t>(functions_, 1)),
            faults_);
        for (auto [reason, count] : by_reason_)
            if (reason != patch::SkipReason::kNone) fmt::print("{:>9}  {}\n", count, patch::describe(reason));
        return faults_ == 0;
    }

private:
    void check(const binary::ElfFile& file) {
        if (!seen_.insert(file.identity()).second) return;
        patch::Plan plan = patch::make_plan(file, options_);
        std::string obstacle = plan.module_skipped;
        std::vector<std::string> faults;
        try {
            faults = verify(file.path(), plan, options_);
        } catch (const Error& error) {
            obstacle = error.what();
        }
        if (!obstacle.empty()) {
            fmt::print("{}: left out: {}\n", file.path().string(), obstacle);
            left_out_++;
            return;
        }
        for (const std::string& fault : faults) fmt::print("{}: {}\n", file.path().string(), fault);
        std::fflush(stdout);
        for (uint32_t address : plan.unhooked_calls)
            fmt::print("{}: the system call at {:#x} is not hooked\n", file.path().string(), address);
        files_++;
        faults_ += faults.size();
        functions_ += plan.functions.size();
        for (const patch::PlannedFunction& function : plan.functions) by_reason_[function.skipped]++;
    }

    patch::PlanOptions options_;
    std::set<binary::FileIdentity> seen_;
    std::map<patch::SkipReason, size_t> by_reason_;
    size_t files_ = 0;
    size_t left_out_ = 0;
    size_t functions_ = 0;
    size_t faults_ = 0;
};

}  // namespace
}  // namespace luge::verifier

int main(int argc, char** argv) {
    const bool is_attached = argc > 1 && std::string_view(argv[1]) == "--attached";
    const int first = is_attached ? 2 : 1;
    if (argc <= first || argv[first][0] == '-') {
        fmt::print(stderr, "Usage: luge-verify [--attached] FILE|FOLDER...\n");
        return 2;
    }
    try {
        luge::verifier::Sweep sweep(is_attached);
        for (int index = first; index < argc; index++) sweep.add(argv[index]);
        return sweep.report() ? 0 : 1;
    } catch (const std::exception& error) {
        fmt::print(stderr, "luge-verify: {}\n", error.what());
        return 1;
    }
}
