#include "analysis/name_matching.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace luge::analysis {
namespace {

using trace::NameId;
using trace::Trace;

// Compilers split and specialise functions, and number the results differently in each build.
std::string_view without_clone_suffix(const trace::Name& name) {
    const std::string_view text = name.text;
    if (!name.module) return text;
    size_t end = text.find(" [clone .");
    for (std::string_view suffix : {".isra.", ".constprop.", ".part.", ".lto_priv.", ".llvm.", ".__uniq."})
        end = std::min(end, text.find(suffix));
    return text.substr(0, end);
}

// One module, in one trace or in all so far.
struct Lineage {
    std::string name;
    std::set<std::string> build_ids;
    std::set<std::string_view> functions;
    bool is_program = false;

    bool is_one_build() const { return build_ids.size() == 1 && !build_ids.begin()->empty(); }
};

std::map<std::string_view, Lineage> modules_of(const Trace& trace) {
    std::map<std::string_view, Lineage> modules;
    for (const trace::Name& name : trace.names) {
        if (!name.module) continue;
        const trace::Module& module = trace.modules[*name.module];
        Lineage& lineage = modules[module.name];
        lineage.name = module.name;
        lineage.build_ids.insert(module.build_id);
        lineage.is_program = !trace.processes.empty() && trace.processes[0].program() == module.name;
        if (!lacks_symbol(trace, name)) lineage.functions.insert(without_clone_suffix(name));
    }
    return modules;
}

// 0 for modules that are not the same.
double likeness(const Lineage& known, const Lineage& module) {
    if (known.name == module.name) return 5;
    if (module.is_one_build() && known.build_ids.contains(*module.build_ids.begin())) return 4;
    auto stem = [](const std::string& name) { return name.substr(0, name.find(".so")); };
    if (stem(known.name) == stem(module.name)) return 3;
    const auto common = static_cast<double>(std::ranges::count_if(
        module.functions, [&](std::string_view function) { return known.functions.contains(function); }));
    const double share =
        common / static_cast<double>(std::max({known.functions.size(), module.functions.size(), size_t{1}}));
    return known.is_program && module.is_program ? 1 + share : share >= 0.5 ? share : 0;
}

// Gives each module of the trace a lineage of its own, the most similar pairs first.
std::map<std::string_view, size_t> join_lineages(const Trace& trace, std::vector<Lineage>& lineages) {
    const std::map<std::string_view, Lineage> modules = modules_of(trace);
    std::multimap<double, std::pair<std::string_view, size_t>, std::greater<>> pairs;
    for (const auto& [name, module] : modules) {
        for (size_t known = 0; known < lineages.size(); known++) {
            if (const double score = likeness(lineages[known], module); score > 0)
                pairs.insert({score, {name, known}});
        }
    }
    std::map<std::string_view, size_t> lineage_of;
    std::set<size_t> taken;
    for (const auto& [score, pair] : pairs)
        if (!lineage_of.contains(pair.first) && taken.insert(pair.second).second) lineage_of.insert(pair);

    for (const auto& [name, module] : modules) {
        const auto [entry, is_new] = lineage_of.try_emplace(name, lineages.size());
        Lineage& lineage = is_new ? lineages.emplace_back() : lineages[entry->second];
        lineage.name = module.name;
        lineage.build_ids.insert(module.build_ids.begin(), module.build_ids.end());
        lineage.functions.insert(module.functions.begin(), module.functions.end());
        lineage.is_program |= module.is_program;
    }
    return lineage_of;
}

// Code may have probes in one run, and be known only from samples in another.
bool is_native_code(const trace::Name& name) {
    return name.module && (name.kind == trace::Kind::kFunction || name.kind == trace::Kind::kLibrary ||
                           name.kind == trace::Kind::kSample);
}

using LineagesByTrace = std::vector<std::map<std::string_view, size_t>>;

// By lineage and address. A library call goes by the name that programs know, and its frame by any symbol.
std::map<std::pair<size_t, uint64_t>, std::string_view> find_traced_names(
    std::span<const Trace* const> traces, const LineagesByTrace& lineages) {
    std::map<std::pair<size_t, uint64_t>, std::string_view> names;
    for (size_t index = 0; index < traces.size(); index++) {
        const Trace& trace = *traces[index];
        for (const trace::Name& name : trace.names) {
            if (is_native_code(name) && name.kind != trace::Kind::kSample && name.address != 0 &&
                !lacks_symbol(trace, name))
                names.try_emplace({lineages[index].at(trace.module_name(name.id)), name.address},
                                  without_clone_suffix(name));
        }
    }
    return names;
}

}  // namespace

bool lacks_symbol(const Trace& trace, const trace::Name& name) {
    return name.module && name.text == fmt::format("{}+{:#x}", trace.module_name(name.id), name.address);
}

MatchedNames match_names(std::span<const Trace* const> traces) {
    std::vector<Lineage> lineages;
    LineagesByTrace lineages_by_trace;
    for (const Trace* trace : traces) lineages_by_trace.push_back(join_lineages(*trace, lineages));
    const auto traced_names = find_traced_names(traces, lineages_by_trace);

    MatchedNames matched;
    std::set<std::string> without_symbols;
    std::map<std::tuple<trace::Kind, trace::Role, std::string, std::string>, NameId> ids;
    for (size_t index = 0; index < traces.size(); index++) {
        const Trace& trace = *traces[index];
        std::vector<NameId>& own_ids = matched.by_trace.emplace_back();
        for (const trace::Name& name : trace.names) {
            SharedName shared{name, name.group};
            shared.name.text = without_clone_suffix(name);
            std::string owner = "group " + name.group;
            if (name.module) {
                const size_t lineage_index = lineages_by_trace[index].at(trace.module_name(name.id));
                const Lineage& lineage = lineages[lineage_index];
                owner = std::to_string(lineage_index);
                shared.module = lineage.name;
                const auto traced = traced_names.find({lineage_index, name.address});
                if (name.kind == trace::Kind::kSample && lineage.is_one_build() &&
                    traced != traced_names.end()) {
                    shared.name.text = traced->second;
                } else if (lacks_symbol(trace, name) && lineage.is_one_build()) {
                    shared.name.text = fmt::format("{}+{:#x}", lineage.name, name.address);
                } else if (lacks_symbol(trace, name)) {
                    shared.name = {.kind = name.kind, .text = fmt::format("{}+(unnamed)", lineage.name)};
                    without_symbols.insert(lineage.name);
                }
            }
            const trace::Kind kind = is_native_code(name) ? trace::Kind::kFunction : name.kind;
            const auto [entry, is_new] =
                ids.try_emplace({kind, name.role, owner, shared.name.text}, matched.shared.size());
            own_ids.push_back(entry->second);
            SharedName& known = is_new ? matched.shared.emplace_back() : matched.shared[entry->second];
            if (!is_new && name.kind == trace::Kind::kSample && known.name.kind != name.kind) continue;
            shared.name.removed = name.removed ? name.removed : known.name.removed;
            known = std::move(shared);
        }
    }
    matched.modules_without_symbols.assign(without_symbols.begin(), without_symbols.end());
    return matched;
}

}  // namespace luge::analysis
