#include "recorder/modules/function_table.h"

#include <algorithm>

#include "recorder/modules/selection.h"

namespace luge::recorder {

void FunctionTable::add(LoadedModule& module) {
    module.first_function = states_.size();
    states_.resize(states_.size() + module.functions.size(), kUnnamedState);
    modules_.resize(states_.size(), &module);
    signatures_.resize(states_.size());
    are_roots_.resize(states_.size());
    for (uint32_t index : module.roots) are_roots_.at(module.first_function + index) = true;
    for (const auto& [address, signature] : module.signatures) {
        if (const std::optional<FunctionId> function = module.function_at(address))
            signatures_[*function] = &signature;
        has_results_ |= signature.shape.is_function && !signature.results.empty();
    }
    modules_by_id_.resize(std::max<size_t>(modules_by_id_.size(), module.description.id + 1));
    modules_by_id_[module.description.id] = &module;
}

trace::Name FunctionTable::describe(FunctionId function, trace::NameId id) const {
    const LoadedModule& module = module_of(function);
    trace::Name name{.id = id, .module = module.description.id, .address = planned(function).address};
    if (const auto removed = removed_.find(function); removed != removed_.end())
        name.removed = removed->second;
    if (const Signature* call = signature(function); call != nullptr && !call->name.empty()) {
        name.kind = trace::Kind::kLibrary;
        name.text = call->name;
        name.activity = call->activity;
        return name;
    }
    if (!module.is_intact()) return name;
    binary::FunctionName own = module.names.function_at(name.address);
    name.text = std::move(own.text);
    name.symbol = std::move(own.symbol);
    name.folded = std::move(own.folded);
    return name;
}

uint32_t FunctionTable::name(FunctionId function) {
    std::scoped_lock lock(naming_);
    if (uint32_t known = state(function); known != kUnnamedState) return known;
    trace::NameId id = next_name_++;
    writer_.write(describe(function, id));
    called_.emplace_back(function, id);
    std::atomic_ref(states_[function]).store(id, std::memory_order_release);
    return id;
}

trace::NameId FunctionTable::own_name(const trace::Name& name) {
    std::scoped_lock lock(naming_);
    auto known = std::ranges::find(own_names_, name.text, &trace::Name::text);
    if (known != own_names_.end()) return known->id;
    own_names_.emplace_back(name).id = next_name_++;
    writer_.write(own_names_.back());
    return own_names_.back().id;
}

trace::NameId FunctionTable::add_name(trace::Name name) {
    name.id = take_name_id();
    writer_.write(name);
    return name.id;
}

size_t FunctionTable::called_functions() const {
    return std::ranges::count_if(
        called_, [this](const auto& call) { return module_of(call.first).description.not_traced.empty(); });
}

bool FunctionTable::is_import_of(FunctionId caller, uint64_t address, FunctionId callee) const {
    return module_of(caller).import_from(module_of(callee), address) == planned(callee).address;
}

bool FunctionTable::is_demoted(FunctionId function) const {
    return states_[function] >= kFirstCounterState && states_[function] != kUnnamedState;
}

void FunctionTable::demote(FunctionId function) {
    std::vector<CountedRange>& ranges = counted_ranges_[modules_[function]];
    auto add_range = [&](patch::CodeRange code) {
        ranges.insert(std::ranges::upper_bound(ranges, code.address, {}, &CountedRange::address),
                      {code, states_[function]});
    };
    add_range({planned(function).address, planned(function).size});
    std::ranges::for_each(planned(function).parts.of(module_of(function).parts), add_range);
    counted_names_.push_back(states_[function]);
    counted_functions_.push_back(function);
    states_[function] = kFirstCounterState + counted_names_.size() - 1;
}

void FunctionTable::remove(FunctionId function, trace::Nanos time) {
    removed_.try_emplace(function, time);
    writer_.write(describe(function, states_[function]));
    demote(function);
}

std::vector<trace::Name> FunctionTable::removed_names() const {
    std::vector<trace::Name> names;
    for (FunctionId function : counted_functions_) {
        if (!removed_.contains(function)) continue;
        trace::Name& name = names.emplace_back(describe(function, counted_name(function)));
        if (name.text.empty()) name.text = shown_name(module_of(function).description.name, "", name.address);
    }
    return names;
}

void FunctionTable::add_source_locations() {
    for (auto [function, id] : called_) {
        const LoadedModule& module = module_of(function);
        // The C library's debug information, where it is installed, would add a second to every run.
        if (!module.description.not_traced.empty() || !module.is_intact()) continue;
        std::optional<binary::SourceLocation> source = module.names.source_at(planned(function).address);
        if (const std::string_view unit =
                source ? "" : module.names.unit_of_namesake(planned(function).address);
            !unit.empty())
            source = {std::string(unit)};
        if (!source) continue;
        trace::Name name = describe(function, id);
        name.file = source->file;
        name.line = source->line;
        writer_.write(name);
    }
}

void FunctionTable::restore(const std::map<trace::NameId, trace::Name>& names, trace::NameId next_name) {
    next_name_ = next_name;
    std::map<std::pair<trace::ModuleId, uint64_t>, trace::NameId> ids;
    for (const auto& [id, name] : names) {
        if (id >= next_name) continue;
        if (name.module && name.kind != trace::Kind::kSample) ids[{*name.module, name.address}] = id;
        if (name.kind == trace::Kind::kLuge) own_names_.push_back(name);
    }
    for (FunctionId function = 0; function < size(); function++) {
        auto named = ids.find({module_of(function).description.id, planned(function).address});
        if (named == ids.end()) continue;
        states_[function] = named->second;
        if (const std::optional<trace::Nanos> time = names.at(named->second).removed)
            removed_[function] = *time;
        called_.emplace_back(function, named->second);
    }
}

}  // namespace luge::recorder
