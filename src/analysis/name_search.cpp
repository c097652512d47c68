#include "analysis/name_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "support/name_pattern.h"
#include "support/spelling.h"
#include "trace/python_names.h"

namespace luge::analysis {
namespace {

constexpr size_t kSuggestions = 3;

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return lower;
}

// Names that contain the glob's letters or are a few keystrokes from them, the closest first.
std::vector<std::string_view> near_names(const trace::Trace& trace, std::string_view glob) {
    std::string wanted = lower_case(glob);
    std::erase(wanted, '*');
    const size_t tolerance = (wanted.size() + 2) / 3;
    std::set<std::pair<size_t, std::string_view>> near;
    for (const trace::Name& name : trace.names) {
        if (name.id == trace::kLostName) continue;
        const std::string_view bare = bare_name(name.text);
        const std::string lower = lower_case(bare);
        if (lower.find(wanted) != std::string::npos) {
            near.emplace(lower.size() - wanted.size(), bare);
        } else if (lower.size() <= wanted.size() + tolerance) {
            if (size_t distance = edit_distance(wanted, lower); distance <= tolerance)
                near.emplace(distance, bare);
        }
    }
    std::vector<std::string_view> names;
    for (auto next = near.begin(); next != near.end() && names.size() < kSuggestions; ++next)
        names.push_back(next->second);
    return names;
}

}  // namespace

std::vector<uint8_t> match_names(const trace::Trace& trace, std::span<const std::string> globs) {
    std::vector<uint8_t> matches(trace.names.size());
    for (const trace::Name& name : trace.names) {
        auto matches_with_module = [&](const std::string& glob) {
            return glob.find(':') != std::string::npos && glob_matches(glob, trace::python_name(name));
        };
        matches[name.id] =
            name.id != trace::kLostName && (name_matches_any(globs, name.text, name.symbol) ||
                                            std::ranges::any_of(globs, matches_with_module) ||
                                            std::ranges::any_of(name.folded, [&](const std::string& other) {
                                                return name_matches_any(globs, other);
                                            }));
    }
    return matches;
}

std::string explain_no_match(const trace::Trace& trace, std::string_view option, std::string_view glob) {
    const std::string cause = fmt::format("{} '{}' matches no name in {}", option, glob, trace.path.string());
    const std::vector<std::string_view> near = near_names(trace, glob);
    if (!near.empty()) return fmt::format("{}; did you mean '{}'?", cause, fmt::join(near, "' or '"));
    return cause + ": it may have been inlined or never called; `luge stats --limit 0` lists the names";
}

std::string rank_pattern(int rank) { return fmt::format("rank {}", rank); }

}  // namespace luge::analysis
