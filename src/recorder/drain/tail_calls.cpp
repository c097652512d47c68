#include "recorder/drain/tail_calls.h"

#include <set>

#include "patch/x86_64/code_search.h"

namespace luge::recorder {
namespace {

using Way = std::vector<uint32_t>;

constexpr size_t kMostFunctions = 64;

void add_ways(const TailCallSearch& search, uint32_t address, Way& way, std::set<uint32_t>& seen,
              std::vector<Way>& ways) {
    const std::optional<patch::CodeRange> function = search.function_from(address);
    if (!function || seen.size() == kMostFunctions || !seen.insert(address).second) return;
    for (const auto [jump, target] : patch::jumps_outside(search.module.file.value(), *function)) {
        way.push_back(jump);
        if (search.arrives(target))
            ways.push_back(way);
        else
            add_ways(search, target, way, seen, ways);
        way.pop_back();
    }
}

}  // namespace

std::optional<uint32_t> callee_of(const LoadedModule& module, uint32_t site) {
    return module.file ? patch::target_of_call_before(*module.file, site + 1) : std::nullopt;
}

std::vector<uint32_t> find_tail_calls(const TailCallSearch& search, uint32_t callee) {
    if (search.arrives(callee) || !search.function_from(callee)) return {};
    Way way;
    std::set<uint32_t> seen;
    std::vector<Way> ways;
    add_ways(search, callee, way, seen, ways);
    return ways.size() == 1 ? ways.front() : Way{callee};
}

}  // namespace luge::recorder
