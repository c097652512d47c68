// Work for a compiler: with its headers and their instantiations, this is a very large file.
#include <algorithm>
#include <map>
#include <regex>
#include <sstream>
#include <string>
#include <vector>

std::string word_frequencies(const std::string& text, const std::string& pattern) {
    const std::regex word(pattern);
    std::map<std::string, int> counts;
    for (std::sregex_iterator match(text.begin(), text.end(), word), end; match != end; ++match)
        counts[match->str()]++;

    std::vector<std::pair<std::string, int>> ranked(counts.begin(), counts.end());
    std::stable_sort(ranked.begin(), ranked.end(), [](auto& a, auto& b) { return a.second > b.second; });
    std::ostringstream report;
    for (const auto& [name, count] : ranked) report << name << ' ' << count << '\n';
    return report.str();
}
