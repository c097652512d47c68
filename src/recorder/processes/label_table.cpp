#include "recorder/processes/label_table.h"

#include <fmt/core.h>

#include <array>

#include "channel/adapter.h"
#include "patch/x86_64/code_search.h"
#include "recorder/base/packing.h"
#include "recorder/modules/selection.h"

namespace luge::recorder {
namespace {

using trace::Kind;
using trace::Role;

// Nothing if the program has overwritten the sort.
std::optional<std::pair<Kind, Role>> kind_and_role(channel::LabelSort sort) {
    using Sort = channel::LabelSort;
    switch (sort) {
        case Sort::kPhase:
            return std::pair(Kind::kPhase, Role::kCall);
        case Sort::kMark:
            return std::pair(Kind::kPhase, Role::kInstant);
        case Sort::kFlow:
            return std::pair(Kind::kPhase, Role::kFlow);
        case Sort::kAnnotation:
            return std::pair(Kind::kPhase, Role::kAnnotation);
        case Sort::kCounter:
            return std::pair(Kind::kCounter, Role::kCounter);
        case Sort::kCustomEvent:
            return std::pair(Kind::kCustom, Role::kInstant);
        case Sort::kTypedEvent:
            return std::pair(Kind::kTyped, Role::kInstant);
        case Sort::kAdapters:
            return std::pair<Kind, Role>();  // unpack_details() finds both in the text
    }
    return std::nullopt;
}

std::string key_of(const trace::Name& name) {
    return Packer().add(name.kind, name.role, name.number, name.group, name.text).take();
}

// Names with the same text are merged, so the text must tell two call sites in one function apart.
void add_location(trace::Name& name, uint64_t code, const TracedProcess& process) {
    const auto [module, address] = process.locate(code);
    if (module == nullptr || !module->is_intact()) return;
    if (const std::optional<binary::SourceLocation> source = module->names.source_at(address);
        source && source->line != 0) {
        name.file = source->file;
        name.line = source->line;
        name.text +=
            fmt::format(" at {}:{}", std::filesystem::path(name.file).filename().string(), name.line);
        return;
    }
    auto start_of = [&, module = module](uint64_t within) {
        const std::optional<uint32_t> function = module->function_at(within);
        return function ? process.functions.planned(*function).address : within;
    };
    uint64_t place = address;
    // The body of a parallel region is a function of its own, and without a symbol only its user names it.
    if (module->file && module->function_at(address) && start_of(address) == address &&
        module->names.symbol_at(address).empty())
        place = patch::first_use_of_address(module->file.value(), address).value_or(address);
    const uint64_t start = start_of(place);
    name.text += " in " + shown_function(module->description.name, module->names, start).text;
    if (place != start) name.text += fmt::format("+{:#x}", place - start);
}

// Takes apart the text of an adapter's name. Returns false if it makes no sense.
bool unpack_details(std::string_view rest, const TracedProcess& process, trace::Name& name) {
    const std::optional<channel::AdapterName> head = take_head<channel::AdapterName>(rest);
    if (!head || head->file_size > rest.size() || head->kind >= static_cast<uint8_t>(Kind::kLuge) ||
        head->role > static_cast<uint8_t>(Role::kAnnotation))
        return false;
    name.kind = static_cast<Kind>(head->kind);
    name.role = static_cast<Role>(head->role);
    name.meaning = static_cast<trace::Meaning>(head->meaning);
    name.collective = static_cast<trace::Collective>(head->collective);
    name.file = rest.substr(0, head->file_size);
    name.line = head->line;
    const std::string_view text = rest.substr(head->file_size);
    name.text = binary::demangle(text);
    if (name.text != text) name.symbol = text;
    if (head->code != 0) add_location(name, head->code, process);
    return true;
}

}  // namespace

bool LabelTable::define(const channel::LabelDefinition& definition, std::string_view group_and_text,
                        const TracedProcess& process) {
    const std::optional<std::pair<Kind, Role>> sort = kind_and_role(definition.sort);
    if (definition.id > channel::kMaxLabelId || !sort || definition.group_size > group_and_text.size())
        return false;
    trace::Name name{.kind = sort->first,
                     .number = definition.number,
                     .text = std::string(group_and_text.substr(definition.group_size)),
                     .role = sort->second,
                     .group = std::string(group_and_text.substr(0, definition.group_size))};
    if (definition.sort == channel::LabelSort::kAdapters &&
        !unpack_details(group_and_text.substr(definition.group_size), process, name))
        return false;
    auto [known, is_new] = names_by_key_.try_emplace(key_of(name));
    if (is_new) {
        name.id = known->second = functions_.take_name_id();
        writer_.write(name);
        descriptions_[name.id] = std::move(name);
    }
    bind(definition.id, known->second);
    journal_.set(Journal::Topic::kLabel, definition.id, Packer().add(known->second).take());
    return true;
}

void LabelTable::bind(uint32_t label, trace::NameId name) {
    if (label >= names_by_label_.size()) names_by_label_.resize(label + 1, kUndefined);
    names_by_label_[label] = name;
}

void LabelTable::note_crossing(trace::NameId name) {
    std::scoped_lock lock(crossing_);
    auto found = descriptions_.find(name);
    if (found != descriptions_.end() && !std::exchange(found->second.crosses, true))
        writer_.write(found->second);
}

std::string LabelTable::text_of(trace::NameId name) const {
    auto found = descriptions_.find(name);
    return found != descriptions_.end() ? found->second.text : "";
}

void LabelTable::restore(const Journal::Entries& journal, const std::map<trace::NameId, trace::Name>& names) {
    for (const auto& [key, entry] : journal) {
        if (key.first != Journal::Topic::kLabel || key.second > channel::kMaxLabelId) continue;
        trace::NameId id = 0;
        Unpacker(entry).get(id);
        bind(key.second, id);
        if (auto name = names.find(id); name != names.end()) {
            names_by_key_[key_of(name->second)] = id;
            descriptions_[id] = name->second;
        }
    }
}

}  // namespace luge::recorder
