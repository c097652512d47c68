// Loads a sample library into the test's own process, applies its plan, and logs the probes that run.
#pragma once

#include <string>
#include <string_view>

#include "binary/function_names.h"
#include "channel/counter.h"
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

    // Each applies the slice of that name, for every function of the plan.
    void install() { apply(&patch::PlannedFunction::install); }
    void demote() { apply(&patch::PlannedFunction::demote); }
    void silence() { apply(&patch::PlannedFunction::silence); }
    // Makes the calling thread one that has no counters.
    void drop_counters();
    // The given number of calls are counted, and the later ones chosen.
    void set_countdown(std::string_view name, uint32_t calls) { set_countdown(counter_of(name), calls); }

    long call(std::string_view name, long argument = 0) const;
    // The probes since the last look, such as "enter f, tail g, enter g, exit g".
    std::string take_log();
    uint64_t count_of(std::string_view name) { return counter_of(name).calls(); }

private:
    channel::Counter& counter_of(std::string_view name) {
        return counters_[1 + &function(name) - plan_.functions.data()];
    }
    static void set_countdown(channel::Counter& counter, uint32_t calls) {
        counter.tally = {calls, static_cast<uint32_t>(counter.calls()) + calls};
    }
    void load_stubs();
    void fill_demotion_fields(size_t function);
    void apply(patch::Slice patch::PlannedFunction::*changes);
    std::string name_at(uint32_t low_bits_of_address) const;

    binary::ElfFile file_;
    binary::FunctionNames names_;
    patch::Plan plan_;
    void* library_ = nullptr;
    uint64_t bias_ = 0;
    uint8_t* stubs_ = nullptr;
    std::vector<channel::Counter> counters_;  // after one that has room for the last counted function
};

}  // namespace luge::testing
