// Every function that has probes, by the id in its records. A function gets its name in the trace when it is
// first called.
//
// Modules are added and functions demoted only while no ring is being read. The rest is safe from any thread.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "recorder/modules/loaded_module.h"
#include "trace/file_writer.h"

namespace luge::recorder {

using FunctionId = uint32_t;

// A function's state packs three cases into one word, so that the hot loop needs one load and one test: the
// id of its name while it is timed, kFirstCounterState plus its counter once it is demoted, or kUnnamedState
// before its first call.
inline constexpr uint32_t kFirstCounterState = 0x80000000;
inline constexpr uint32_t kUnnamedState = 0xffffffff;

class FunctionTable {
public:
    // A demoted function, or one of its parts, by the addresses of its file.
    struct CountedRange : patch::CodeRange {
        trace::NameId name;
    };

    explicit FunctionTable(trace::FileWriter& writer) : writer_(writer) {}

    // Sets the module's first id. The module must outlive this table.
    void add(LoadedModule& module);
    size_t size() const { return states_.size(); }
    uint32_t state(FunctionId function) {
        return std::atomic_ref(states_[function]).load(std::memory_order_acquire);
    }
    const LoadedModule& module_of(FunctionId function) const { return *modules_[function]; }
    const patch::PlannedFunction& planned(FunctionId function) const {
        return modules_[function]->functions[function - modules_[function]->first_function];
    }

    // Null for an id that the table does not have.
    const LoadedModule* module(trace::ModuleId id) const {
        return id < modules_by_id_.size() ? modules_by_id_[id] : nullptr;
    }
    // Null unless the function's calls are captured.
    const Signature* signature(FunctionId function) const { return signatures_[function]; }
    // Whether --args records the result of any function. This changes as modules are added.
    const bool& has_results() const { return has_results_; }

    // Returns the function's state after naming it.
    uint32_t name(FunctionId function);
    // What the trace says of a named function.
    trace::Name description(FunctionId function, trace::NameId id) {
        std::scoped_lock lock(naming_);
        return describe(function, id);
    }
    // One of the few names that Luge makes up, found by its text.
    trace::NameId own_name(const trace::Name& name);
    // Writes a new name, and returns the id that it gave it.
    trace::NameId add_name(trace::Name name);
    // Reserves an id for a name that the caller writes itself.
    trace::NameId take_name_id() {
        std::scoped_lock lock(naming_);
        return next_name_++;
    }
    // Whether a jump to this address in the caller's PLT ends up in the callee.
    bool is_import_of(FunctionId caller, uint64_t address, FunctionId callee) const;

    bool is_demoted(FunctionId function) const;
    // Gives a named function the next counter.
    void demote(FunctionId function);
    // Demotes a function whose probes are about to be taken out, and notes that time in its name.
    void remove(FunctionId function, trace::Nanos time);
    // The names of the functions whose probes were taken out, in the order of their removal.
    std::vector<trace::Name> removed_names() const;
    // Whether --inside names the function.
    bool is_root(FunctionId function) const { return are_roots_[function]; }
    // The named functions, in order. Only while no ring is being read.
    std::span<const std::pair<FunctionId, trace::NameId>> called() const { return called_; }
    // The names of the demoted functions, indexed by counter.
    std::span<const trace::NameId> counted_names() const { return counted_names_; }
    FunctionId counted_function(uint32_t counter) const { return counted_functions_[counter]; }
    uint32_t counter_of(FunctionId demoted) const { return states_[demoted] - kFirstCounterState; }
    trace::NameId counted_name(FunctionId demoted) const { return counted_names_[counter_of(demoted)]; }
    // Each list is sorted by address.
    const std::map<const LoadedModule*, std::vector<CountedRange>>& counted_ranges() const {
        return counted_ranges_;
    }

    // Writes the names again, with their source locations. Looking those up can take seconds.
    void add_source_locations();
    trace::NameId next_name() const { return next_name_; }
    // For a salvage, once the modules have been added: takes the names that the trace already has.
    void restore(const std::map<trace::NameId, trace::Name>& names, trace::NameId next_name);
    // How many functions of traced modules have been called.
    size_t called_functions() const;

private:
    trace::Name describe(FunctionId function, trace::NameId id) const;

    trace::FileWriter& writer_;
    std::vector<uint32_t> states_;
    std::vector<const LoadedModule*> modules_;
    std::vector<const Signature*> signatures_;
    std::vector<const LoadedModule*> modules_by_id_;
    std::vector<trace::NameId> counted_names_;
    std::vector<FunctionId> counted_functions_;
    std::map<const LoadedModule*, std::vector<CountedRange>> counted_ranges_;
    std::vector<bool> are_roots_;
    bool has_results_ = false;
    std::map<FunctionId, trace::Nanos> removed_;

    std::mutex naming_;
    trace::NameId next_name_ = 0;
    std::vector<std::pair<FunctionId, trace::NameId>> called_;
    std::vector<trace::Name> own_names_;
};

}  // namespace luge::recorder
