#include "support/spelling.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace luge {

size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (char letter : a) {
        size_t diagonal = row[0]++;
        for (size_t at = 1; at <= b.size(); at++)
            diagonal = std::exchange(
                row[at], std::min({row[at] + 1, row[at - 1] + 1, diagonal + (letter != b[at - 1])}));
    }
    return row.back();
}

std::string nearest_word(std::string_view typed, std::span<const std::string> words) {
    // Swapping two letters counts as two edits, so all but short words are allowed two.
    const size_t tolerance = typed.size() > 4 ? 2 : 1;
    auto distance = [&](const std::string& word) { return edit_distance(typed, word); };
    const auto nearest = std::ranges::min_element(words, {}, distance);
    return nearest != words.end() && distance(*nearest) <= tolerance ? *nearest : "";
}

}  // namespace luge
