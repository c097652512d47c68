#include "recorder/modules/call_choice.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "binary/sled_map.h"
#include "patch/x86_64/code_search.h"
#include "recorder/modules/hook_choice.h"
#include "support/name_pattern.h"
#include "trace/arguments.h"

namespace luge::recorder {
namespace {

patch::CodeRange range_of(const binary::Symbol& symbol) {
    return {static_cast<uint32_t>(symbol.address), static_cast<uint32_t>(symbol.size)};
}

// The exports that the globs match, the best-known alias of each first.
std::vector<binary::Symbol> matching_exports(const Selection& selection, const binary::ElfFile& file,
                                             ModuleChoice& choice) {
    std::vector<binary::Symbol> symbols = file.dynamic_symbols();
    std::erase_if(symbols, [&](const binary::Symbol& symbol) {
        if (!symbol.is_function()) return true;
        const std::string name = binary::demangle(symbol.name);
        return !any_matches("--library-calls", selection.library_calls, choice,
                            [&](const std::string& glob) { return name_matches(glob, name, symbol.name); });
    });
    std::ranges::sort(symbols, {}, [](const binary::Symbol& symbol) {
        return std::tuple(symbol.name.find_first_not_of('_'), symbol.binding == STB_WEAK, symbol.name.size(),
                          symbol.name);
    });
    return symbols;
}

void add_asked_for(const binary::ElfFile& file, const binary::Symbol& symbol, ModuleChoice& choice) {
    const std::string name = binary::demangle(symbol.name);
    const std::vector<uint32_t> addresses = symbol.type == STT_GNU_IFUNC
                                                ? patch::code_addresses_in(file, range_of(symbol))
                                                : std::vector{range_of(symbol).address};
    // A resolver with fewer than two candidates in the library also chooses from elsewhere, such as the vDSO.
    if (symbol.type == STT_GNU_IFUNC && addresses.size() < 2) choice.untimed_calls.insert(name);
    for (uint32_t address : addresses)
        choice.signatures.try_emplace(address, Signature{.name = name, .only_from_outside = true})
            .first->second.shape.is_always_recorded = true;
}

void leave_out_skipped(const Selection& selection, ModuleChoice& choice) {
    using Role = channel::CallRole;
    for (auto& [address, signature] : choice.signatures) {
        const std::string& name = signature.name;
        signature.is_skipped = any_matches("--skip", selection.skip, choice,
                                           [&](const std::string& glob) { return name_matches(glob, name); });
    }
    // Skipped calls that open or close descriptors keep their probes, since the runtime tracks descriptors.
    std::erase_if(choice.signatures, [](const auto& entry) {
        const Role role = entry.second.shape.role;
        return entry.second.is_skipped && role != Role::kOpens && role != Role::kAccepts &&
               role != Role::kChangesDescriptor;
    });
}

const patch::PlannedFunction* planned_at(const patch::ReadyPlan& plan, uint32_t address) {
    const auto found =
        std::ranges::lower_bound(plan.functions, address, {}, &patch::PlannedFunction::address);
    return found != plan.functions.end() && found->address == address ? &*found : nullptr;
}

// Without types, all that can be known is what the registers hold.
void take_registers(Signature& signature) {
    signature.shape.integers = channel::kIntegerRegisters;
    for (uint8_t word = 0; word < channel::kIntegerRegisters; word++)
        signature.parameters.push_back({fmt::format("arg{}", word + 1), Parameter::Type::kUntyped, word});
    signature.results = {{std::string(trace::kResultKey), Parameter::Type::kUntyped}};
}

// The values that a call has by default stay as they are, since `luge why` reads them.
void add_to_known(Signature& signature, binary::Prototype prototype) {
    std::erase_if(prototype.parameters, [&](const binary::StoredScalar& given) {
        const binary::Register base = given.place.value().source.base;
        return base.bank == binary::Register::Bank::kInteger &&
               std::ranges::count(signature.parameters, base.index, &Parameter::word) > 0;
    });
    for (binary::StoredScalar& given : prototype.parameters)
        if (std::ranges::count(signature.parameters, given.scalar.name, &Parameter::key) > 0)
            given.scalar.name += '_';
    prototype.results.clear();
    signature.take(prototype);
}

void add_arguments(const Selection& selection, const std::string& module_name,
                   const binary::FunctionNames& names, uint32_t address, ModuleChoice& choice) {
    const auto library_call = choice.signatures.find(address);
    const bool is_library_call = library_call != choice.signatures.end();
    if (!is_library_call && !choice.not_traced.empty()) return;
    binary::FunctionName name = shown_function(module_name, names, address);
    if (is_library_call) name = {library_call->second.name, std::string(names.symbol_at(address))};
    const ArgumentSpec* chosen = nullptr;
    for (const ArgumentSpec& spec : selection.arguments) {
        if (any_matches("--args", {spec.text}, choice,
                        [&](auto&) { return function_matches(spec.glob, name); }))
            chosen = &spec;
    }
    if (chosen == nullptr) return;
    Signature& signature = choice.signatures[address];
    if (is_library_call && !signature.parameters.empty()) {
        if (chosen->prototype) add_to_known(signature, *chosen->prototype);
        return;
    }
    signature.shape.is_function = !is_library_call;
    if (const auto prototype =
            chosen->prototype ? chosen->prototype : names.prototype_at(address, chosen->paths)) {
        signature.take(*prototype);
        for (const std::string& mistake : prototype->mistakes)
            choice.mistaken_paths.try_emplace(mistake, bare_name(name.text));
    } else {
        take_registers(signature);
        choice.untyped_calls.insert(name.text);
    }
}

// Captures the first argument of functions that were built with `xray_log_args`, unless --args has asked for
// more.
void add_logged_arguments(const binary::ElfFile& file, const patch::ReadyPlan& plan, ModuleChoice& choice) {
    for (const binary::Sled& sled : binary::read_sled_map(file)) {
        if (sled.kind != binary::SledKind::kEntryWithArgument) continue;
        const patch::PlannedFunction* function = planned_at(plan, sled.function);
        if (function == nullptr || function->skipped != patch::SkipReason::kNone ||
            !choice.functions[function - plan.functions.data()])
            continue;
        choice.signatures.try_emplace(function->address,
                                      Signature{.shape = {.is_function = true, .integers = 1},
                                                .parameters = {{"arg1", Parameter::Type::kUntyped}}});
    }
}

// The result of a function that leaves by a tail call is seen at an exit of its callee.
void follow_tail_calls(const binary::ElfFile& file, const patch::ReadyPlan& plan, Signatures& signatures) {
    std::vector<uint32_t> left;
    for (const auto& [address, signature] : signatures)
        if (!signature.results.empty()) left.push_back(address);
    while (!left.empty()) {
        const patch::PlannedFunction& function = *planned_at(plan, left.back());
        left.pop_back();
        const std::vector<channel::Fetch> fetches = signatures[function.address].fetches_at_exit;
        const uint32_t origin = signatures[function.address].only_ends_calls
                                    ? signatures[function.address].goes_on_for
                                    : function.address;
        for (uint32_t target : patch::jump_targets_outside(file, {function.address, function.size})) {
            if (planned_at(plan, target) == nullptr) continue;
            const auto [callee, is_new] = signatures.try_emplace(target, Signature{.only_ends_calls = true});
            // Of variants that share their code, such as pthread_join and pthread_timedjoin_np, the plainest.
            if (uint32_t& known = callee->second.goes_on_for;
                is_new || (known != 0 && signatures[origin].name.size() < signatures[known].name.size()))
                known = origin;
            std::vector<channel::Fetch>& own = callee->second.fetches_at_exit;
            const size_t before = own.size();
            for (const channel::Fetch& fetch : fetches) add_fetch(fetch, own);
            if (is_new || own.size() > before) left.push_back(target);
        }
    }
}

}  // namespace

void choose_library_calls(const Selection& selection, const binary::ElfFile& file, ModuleChoice& choice) {
    if (!selection.kinds.test(static_cast<size_t>(trace::Kind::kLibrary))) return;
    const bool is_traced = choice.not_traced.empty();
    const std::vector<binary::Symbol> asked_for = selection.library_calls.empty()
                                                      ? std::vector<binary::Symbol>()
                                                      : matching_exports(selection, file, choice);
    if (glob_matches(kLibc, file.soname())) {
        choice.signatures = c_library_calls(
            file,
            is_traced || std::ranges::count(asked_for, "pthread_mutex_lock", &binary::Symbol::name) > 0);
        for (auto& [address, signature] : choice.signatures) signature.shape.is_always_recorded = is_traced;
    }
    if (!is_traced)
        for (const binary::Symbol& symbol : asked_for) add_asked_for(file, symbol, choice);
    leave_out_skipped(selection, choice);
}

void complete_signatures(const Selection& selection, const std::string& module_name,
                         const binary::ElfFile& file, const binary::FunctionNames& names,
                         const patch::ReadyPlan& plan, ModuleChoice& choice) {
    const bool is_traced = choice.not_traced.empty();
    for (size_t index = 0; index < plan.functions.size(); index++) {
        const patch::PlannedFunction& function = plan.functions[index];
        if (!is_traced || choice.signatures.contains(function.address))
            choice.functions[index] = function.skipped == patch::SkipReason::kNone;
    }
    // A resolver's other addresses, and code that cannot be patched, have no function in the plan.
    std::erase_if(choice.signatures, [&](const auto& entry) {
        const patch::PlannedFunction* function = planned_at(plan, entry.first);
        if (function != nullptr && function->skipped == patch::SkipReason::kNone) return false;
        choice.untimed_calls.insert(entry.second.name);
        return true;
    });
    for (size_t index = 0; index < plan.functions.size() && !selection.arguments.empty(); index++) {
        if (choice.functions[index] && plan.functions[index].skipped == patch::SkipReason::kNone)
            add_arguments(selection, module_name, names, plan.functions[index].address, choice);
    }
    // A captured call cannot be a root for --inside, since its entry probe goes to another routine.
    if (is_traced && selection.inside.empty()) add_logged_arguments(file, plan, choice);
    follow_tail_calls(file, plan, choice.signatures);
}

}  // namespace luge::recorder
