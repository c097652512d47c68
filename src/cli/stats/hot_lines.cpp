#include "cli/stats/hot_lines.h"

#include <algorithm>

#include "binary/debug_files.h"
#include "binary/function_names.h"
#include "binary/unwind_table.h"
#include "patch/loops.h"

namespace luge::cli {
namespace {

using analysis::InstructionTime;
using Times = std::vector<const InstructionTime*>;

class Locations {
public:
    void add(const HotLocation& location, const InstructionTime& time) {
        const binary::SourceLocation source = location.source.value_or(binary::SourceLocation());
        HotLocation& sum =
            locations_.try_emplace({location.function, location.inlined, source.file, source.line}, location)
                .first->second;
        sum.cpu_ns += time.cpu_ns;
        sum.variance += time.variance;
        sum.samples += time.samples;
    }

    std::vector<HotLocation> by_time() const {
        std::vector<HotLocation> sorted;
        sorted.reserve(locations_.size());
        for (const auto& [key, location] : locations_) sorted.push_back(location);
        std::ranges::stable_sort(sorted, std::greater(), &HotLocation::cpu_ns);
        return sorted;
    }

private:
    std::map<std::tuple<trace::NameId, std::string, std::string, uint32_t>, HotLocation> locations_;
};

HotLocation location_at(const binary::FunctionNames& names, trace::NameId function, uint64_t address) {
    const std::vector<std::string> inlined = names.inlined_at(address);
    return {function, inlined.empty() ? "" : binary::demangle(inlined.back()), names.line_at(address)};
}

// A loop is written where the least inlined of its conditions is, and before any `break`.
HotLocation location_of_loop(const binary::FunctionNames& names, trace::NameId function,
                             const patch::Loop& loop) {
    return location_at(names, function, std::ranges::min(loop.conditions, {}, [&](uint32_t address) {
                           const std::optional<binary::SourceLocation> source = names.line_at(address);
                           return std::pair(names.inlined_at(address).size(),
                                            source ? source->line : UINT32_MAX);
                       }));
}

void add_loops(const binary::ElfFile& file, const binary::FunctionNames& names, patch::CodeRange function,
               const Times& times, Locations& locations) {
    // A compiler may make two loops, one inside the other, of one in the source.
    std::set<std::tuple<const InstructionTime*, std::string, uint32_t>> added;
    for (const patch::Loop& loop : patch::find_loops(file, function)) {
        std::optional<HotLocation> location;
        for (const InstructionTime* time : times) {
            const auto after =
                std::ranges::upper_bound(loop.code, time->address, {}, &patch::CodeRange::address);
            if (after == loop.code.begin() || time->address - after[-1].address >= after[-1].size) continue;
            if (!location) location = location_of_loop(names, time->name, loop);
            location->function = time->name;
            if (location->source &&
                added.emplace(time, location->source->file, location->source->line).second)
                locations.add(*location, *time);
        }
    }
}

// The times are in order of their addresses.
void add_loops(const trace::Module& module, const binary::FunctionNames& names, const Times& times,
               Locations& locations) {
    const std::optional<binary::ElfFile> file = binary::try_to_open(module.path);
    if (!file || file->build_id() != module.build_id) return;
    for (const binary::FrameDescription& function : binary::read_unwind_table(*file)) {
        const Times inside(
            std::ranges::lower_bound(times, function.address, {}, &InstructionTime::address),
            std::ranges::lower_bound(times, function.address + function.size, {}, &InstructionTime::address));
        if (!inside.empty())
            add_loops(*file, names,
                      {static_cast<uint32_t>(function.address), static_cast<uint32_t>(function.size)}, inside,
                      locations);
    }
}

}  // namespace

HotLines find_hot_lines(const trace::Trace& trace, std::span<const InstructionTime> times) {
    Locations lines;
    Locations loops;
    std::map<trace::ModuleId, Times> by_module;
    for (const InstructionTime& time : times) {
        if (time.module && time.address != 0)
            by_module[*time.module].push_back(&time);
        else
            lines.add({time.name}, time);
    }
    std::multimap<double, trace::ModuleId, std::greater<>> without_lines;
    for (auto& [id, of_module] : by_module) {
        const trace::Module& module = trace.modules[id];
        binary::FunctionNames names(module.path, module.build_id);
        names.allow_servers();
        std::ranges::sort(of_module, {}, &InstructionTime::address);
        bool has_lines = false;
        double all_ns = 0;
        for (const InstructionTime* time : of_module) {
            const HotLocation location = location_at(names, time->name, time->address);
            lines.add(location, *time);
            has_lines |= location.source.has_value();
            all_ns += time->cpu_ns;
        }
        if (has_lines)
            add_loops(module, names, of_module, loops);
        else
            without_lines.emplace(all_ns, id);
    }
    HotLines hot{lines.by_time(), loops.by_time()};
    for (const auto& [time, id] : without_lines) hot.without_lines.push_back(id);
    return hot;
}

}  // namespace luge::cli
