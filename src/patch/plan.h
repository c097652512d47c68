// A probe plan: everything that must be written into one module, and beside it, to trace its functions.
// A plan depends only on the file and the PlanOptions. Any subset of its functions can be applied, with their
// lenders; see PlannedFunction::lender.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "channel/code_change.h"
#include "channel/probe.h"

namespace luge::patch {

enum class SkipReason : uint8_t {
    kNone,
    kNotWanted,  // listed only for its hooks, own calls or stack switches
    kNotCalled,
    kUndecodable,
    kOverlapping,
    kDamagedTables,
    kDataInCode,
    kUnreachedCode,
    kComputedJump,
    kInnerCall,
    kFallsThrough,
    kNoRoomAtEntry,
    kNoRoomAtExit,
};

// A phrase for people, such as "no room for a jump at its entry".
std::string_view describe(SkipReason reason);

// A run of elements in one of the plan's vectors.
struct Slice {
    uint32_t first = 0;
    uint32_t count = 0;

    auto of(const auto& all) const { return std::span(all).subspan(first, count); }
};

struct CodeRange {
    uint32_t address;
    uint32_t size;
};

struct PlannedFunction {
    uint32_t address;
    uint32_t size;
    SkipReason skipped;  // kNone if it has entry and exit probes
    // It holds a hook, an own call or a stack switch, so `install` is applied even if it is not traced.
    bool essential;
    // It has no loop, call, jump or system call, so all its calls take much the same time.
    bool is_straight;
    bool has_sleds;  // which lead to their copies only if `install` is applied; see channel::MovedSled
    // The address of a neighbour whose displaced bytes hold an island of this one, or 0. If this one is
    // traced, the lender's `install` is applied too. A lender has no lender itself.
    uint32_t lender;
    Slice parts;  // of Plan::parts: its code outside [address, address + size), such as a `.cold` part
    // `install`, `demote`, `silence` and `remove` are slices of Plan::changes.
    Slice install;  // leads from the patch sites to the stubs; applied while no thread runs the module
    // Applied after `install`, in order, while threads run the code: the entry counts, and the exits pass
    // their probes by unless the call is chosen. Each change lies in one cache line and is safe as a single
    // store.
    Slice demote;
    // Applied with `install` to a function that is patched but not traced: turns off its entry and exits.
    Slice silence;
    // Takes out the entry and exit probes by single stores while threads run the code, demoted or not. A
    // change whose `before` bytes are not in memory is skipped. Only with PlanOptions::is_removable.
    Slice remove;
    Slice copies;           // of Plan::copies
    Slice demotion_fields;  // of Plan::demotion_fields
};

using channel::Island;

struct Hook {
    std::string symbol;  // a dynamic symbol; every version of it is hooked
    uint32_t id;
    bool at_entry;
    bool at_exit;
    uint32_t address = 0;  // if it is given, the symbol need not be dynamic
};

struct PlanOptions {
    bool trace_functions = true;  // if false, the plan holds the essential functions alone, without probes
                                  // for their entries and exits
    bool only_hooks = false;      // without stack switches and XRay's events
    bool hooks_own_calls = true;  // see channel/own_call.h
    bool is_demotable = true;
    bool is_removable = false;
    bool is_running = false;  // threads may be in the middle of the code when it is patched
    std::vector<Hook> hooks;
    // Without trace_functions, the functions at these addresses have probes all the same. Their calls last
    // through tail calls: the functions that they jump to get exit probes alone.
    std::vector<uint32_t> entries;
};

// An Array holds the parts that grow with the size of the code; see ReadyPlan in plan_cache.h.
template <template <typename> typename Array>
struct PlanIn {
    std::string module_skipped;              // why nothing in the module may be patched, or empty
    std::vector<PlannedFunction> functions;  // by address
    std::vector<CodeRange> parts;
    Array<channel::CodeChange> changes;
    // Applied like `install`: for XRay's event sleds, and the sleds of functions that have no patch sites.
    std::vector<channel::CodeChange> sled_changes;
    std::vector<channel::MovedSled> moved_sleds;
    std::vector<uint32_t> placed_hooks;    // those that had room, by address or else by id
    std::vector<uint32_t> unhooked_calls;  // the addresses of the own calls without room for a hook

    Array<uint8_t> stubs;  // starts with the routine table
    // Offsets in the stubs of fields that are completed later:
    Array<uint32_t> id_fields;        // in order; 32 bits, an index in `functions`: add the module's first id
    Array<uint32_t> relative_fields;  // 32 bits, a displacement to the module: subtract the distance
    Array<uint32_t> absolute_fields;  // 64 bits, an address in the module: add the load bias
    Array<channel::DemotionField> demotion_fields;
    Array<channel::UnwindRow> unwind_rows;  // by stub offset
    Array<channel::Copy> copies;            // only with PlanOptions::is_running
    Array<Island> islands;                  // by address
};

template <typename T>
using GrowingArray = std::vector<T>;
using Plan = PlanIn<GrowingArray>;

}  // namespace luge::patch
