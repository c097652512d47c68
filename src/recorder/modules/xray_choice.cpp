// By itself, XRay gives sleds to each function that has a loop or reaches a threshold of instructions. The
// binary does not hold the threshold, but the functions with sleds bound it.
#include "recorder/modules/xray_choice.h"

#include "binary/constants.h"
#include "binary/sled_map.h"
#include "patch/loops.h"
#include "patch/x86_64/decoder.h"

namespace luge::recorder {
namespace {

constexpr uint32_t kDefaultThreshold = 200;
// A bound this low says that the build wants every function, though none with sleds has just one instruction.
constexpr uint32_t kTrivialThreshold = 12;

// Without the padding, and no further than `most`.
uint32_t count_instructions(const binary::ElfFile& file, const patch::PlannedFunction& function,
                            uint32_t most) {
    uint32_t count = 0;
    for (uint32_t address = function.address; address - function.address < function.size && count < most;) {
        const std::optional<patch::Instruction> instruction = patch::decode(file.bytes_at(address), address);
        if (!instruction) break;
        count += !instruction->is_filler();
        address = instruction->end();
    }
    return count;
}

bool has_loop(const binary::ElfFile& file, const patch::PlannedFunction& function) {
    return !function.is_straight && !patch::find_loops(file, {function.address, function.size}).empty();
}

// A function of that many instructions would have sleds, unless someone had chosen otherwise.
uint32_t bound_on_threshold(const binary::ElfFile& file, const patch::ReadyPlan& plan) {
    if (std::ranges::any_of(binary::read_sled_map(file), &binary::Sled::is_always_instrumented)) return 0;
    uint32_t bound = kDefaultThreshold;
    for (const patch::PlannedFunction& function : plan.functions) {
        if (!function.has_sleds) continue;
        const uint32_t count = count_instructions(file, function, bound);
        if (count < bound && !has_loop(file, function)) bound = count;
        if (bound <= kTrivialThreshold) return 0;
    }
    return bound;
}

// `main` is called once, and is the root of the other calls.
bool needs_no_sleds(const Selection& selection, const binary::FunctionName& name) {
    auto matches = [&](const std::string& glob) { return function_matches(glob, name); };
    return name.text == "main" || std::ranges::any_of(selection.timed, matches) ||
           std::ranges::any_of(selection.inside, matches) ||
           std::ranges::any_of(selection.arguments, matches, &ArgumentSpec::glob);
}

}  // namespace

void follow_xrays_choice(const Selection& selection, const std::string& module_name,
                         const binary::ElfFile& file, const binary::FunctionNames& names,
                         const patch::ReadyPlan& plan, ModuleChoice& choice) {
    if (!selection.only.empty() || !selection.sources.empty() || choice.is_named ||
        std::ranges::none_of(plan.functions, &patch::PlannedFunction::has_sleds))
        return;
    // Without names, only its lack of sleds tells XRay's runtime from the program.
    const bool hides_runtime = !file.find_section(".symtab") && binary::has_constant(file, "XRAY_OPTIONS");
    const uint32_t threshold = hides_runtime ? 0 : bound_on_threshold(file, plan);
    for (size_t index = 0; index < plan.functions.size(); index++) {
        const patch::PlannedFunction& function = plan.functions[index];
        if (!choice.functions[index] || function.has_sleds || function.skipped != patch::SkipReason::kNone)
            continue;
        const bool is_denied = count_instructions(file, function, threshold) == threshold ||
                               is_part_of_xray(names.symbol_at(function.address)) || has_loop(file, function);
        if (is_denied && !needs_no_sleds(selection, shown_function(module_name, names, function.address))) {
            choice.functions[index] = false;
            choice.without_sleds++;
        }
    }
}

}  // namespace luge::recorder
