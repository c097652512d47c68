#include "recorder/function_table.h"

#include <sys/stat.h>

#include <algorithm>

namespace luge::recorder {
namespace {

// Reading the mapping of a file that has been overwritten in place may raise SIGBUS.
bool is_intact(const binary::ElfFile& file) {
    struct stat now {};
    const binary::FileIdentity& opened = file.identity();
    if (stat(file.path().c_str(), &now) != 0 || now.st_dev != opened.device || now.st_ino != opened.inode)
        return true;
    return static_cast<uint64_t>(now.st_size) == opened.size &&
           now.st_mtim.tv_sec * 1'000'000'000 + now.st_mtim.tv_nsec == opened.modified_ns;
}

}  // namespace

void FunctionTable::add(LoadedModule& module) {
    module.first_function = states_.size();
    states_.resize(states_.size() + module.functions.size(), kUnnamedState);
    modules_.resize(states_.size(), &module);
}

trace::Name FunctionTable::describe(FunctionId function, trace::NameId id) const {
    const LoadedModule& module = module_of(function);
    trace::Name name{.id = id, .module = module.description.id, .address = planned(function).address};
    if (!is_intact(module.file)) return name;
    std::string_view symbol = module.names.symbol_at(name.address);
    name.text = binary::demangle(symbol);
    if (name.text != symbol) name.symbol = symbol;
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

trace::NameId FunctionTable::own_name(const std::string& text) {
    std::scoped_lock lock(naming_);
    auto known = std::ranges::find(own_names_, text, &trace::Name::text);
    if (known != own_names_.end()) return known->id;
    own_names_.push_back({.id = next_name_++, .kind = trace::Kind::kLuge, .text = text});
    writer_.write(own_names_.back());
    return own_names_.back().id;
}

bool FunctionTable::is_import_of(FunctionId caller, uint64_t address, FunctionId callee) const {
    const binary::ElfFile& from = module_of(caller).file;
    const binary::ElfFile& to = module_of(callee).file;
    bool in_plt = std::ranges::any_of(
        module_of(caller).plt, [&](patch::CodeRange range) { return address - range.address < range.size; });
    return in_plt && is_intact(from) && is_intact(to) &&
           to.find_export(from.import_name_at(address)) == planned(callee).address;
}

bool FunctionTable::is_demoted(FunctionId function) const {
    return states_[function] >= kFirstCounterState && states_[function] != kUnnamedState;
}

void FunctionTable::demote(FunctionId function) {
    counted_names_.push_back(states_[function]);
    states_[function] = kFirstCounterState + counted_names_.size() - 1;
}

void FunctionTable::add_source_positions() {
    for (auto [function, id] : called_) {
        const LoadedModule& module = module_of(function);
        if (!is_intact(module.file)) continue;
        std::optional<binary::SourcePosition> source = module.names.source_at(planned(function).address);
        if (!source) continue;
        trace::Name name = describe(function, id);
        name.file = source->file;
        name.line = source->line;
        writer_.write(name);
    }
}

}  // namespace luge::recorder
