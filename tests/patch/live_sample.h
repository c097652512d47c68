// Loads a sample library into the test's own process, applies its plan, and logs the probes that run.
#pragma once

#include <string>
#include <string_view>

#include "binary/function_names.h"
#include "patch/plan.h"

namespace luge::testing {

class LiveSample {
public:
    explicit LiveSample(const std::filesystem::path& path, const patch::PlanOptions& options = {});
    LiveSample(const LiveSample&) = delete;
    LiveSample& operator=(const LiveSample&) = delete;
    ~LiveSample();

    const patch::Plan& plan() const { return plan_; }
    const patch::PlannedFunction& function(std::string_view name) const;
    uint64_t address_of(std::string_view name) const { return bias_ + function(name).address; }

    // Each applies those changes of every function.
    void install() { apply(&patch::PlannedFunction::install); }
    void demote() { apply(&patch::PlannedFunction::demote); }
    void silence() { apply(&patch::PlannedFunction::silence); }
    // Makes the calling thread one that has no counters.
    void drop_counters();

    long call(std::string_view name, long argument = 0) const;
    // The probes since the last look, such as "enter f, tail g, enter g, exit g".
    std::string take_log();
    uint64_t count_of(std::string_view name) const {
        return counters_[1 + &function(name) - plan_.functions.data()];
    }

private:
    void load_stubs();
    void apply(patch::Slice patch::PlannedFunction::*changes);
    std::string name_at(uint32_t low_bits_of_address) const;

    binary::ElfFile file_;
    binary::FunctionNames names_;
    patch::Plan plan_;
    void* library_ = nullptr;
    uint64_t bias_ = 0;
    uint8_t* stubs_ = nullptr;
    std::vector<uint64_t> counters_;  // after the word for the last counted function
};

}  // namespace luge::testing
