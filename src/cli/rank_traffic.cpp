#include "cli/rank_traffic.h"

#include <algorithm>
#include <map>
#include <set>

#include "cli/table.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::Traffic;

constexpr size_t kMostColumns = 8;

void print_matrix(Output& output, const std::vector<Traffic>& pairs, const std::set<int>& ranks) {
    std::map<std::pair<int, int>, uint64_t> bytes;
    for (const Traffic& pair : pairs) bytes[{pair.sender, pair.receiver}] = pair.bytes;
    std::vector<TableColumn> columns = {{"From"}};
    for (const int rank : ranks) columns.push_back({fmt::format("To {}", rank)});
    Table table(output, columns);
    for (const int sender : ranks) {
        std::vector<Cell> cells = {{std::to_string(sender)}};
        for (const int receiver : ranks) {
            const auto found = bytes.find({sender, receiver});
            cells.push_back(found != bytes.end() ? Cell{format_size(found->second)}
                                                 : Cell{"-", Style::kFaint});
        }
        table.add(cells);
    }
    table.finish();
}

void print_pairs(Output& output, Format format, const trace::Trace& trace,
                 const std::vector<Traffic>& pairs) {
    if (format == Format::kJson) {
        JsonReport report(output);
        for (const Traffic& pair : pairs)
            report.add({{"from", pair.sender},
                        {"to", pair.receiver},
                        {"messages", pair.messages},
                        {"bytes", pair.bytes}});
        report.finish(trace);
    } else if (format == Format::kCsv) {
        output.write(R"("From","To","Messages","Bytes")"
                     "\n");
        for (const Traffic& pair : pairs)
            output.print("{},{},{},{}\n", pair.sender, pair.receiver, pair.messages, pair.bytes);
    } else {
        Table table(output, {{"From"}, {"To"}, {"Messages"}, {"Sent"}});
        for (const Traffic& pair : pairs) {
            table.add({{std::to_string(pair.sender)},
                       {std::to_string(pair.receiver)},
                       {format_count(pair.messages)},
                       {format_size(pair.bytes)}});
        }
        table.finish();
    }
}

}  // namespace

void print_traffic(Output& output, Format format, uint64_t limit, const trace::Trace& trace,
                   const analysis::Ranks& result, const analysis::Selection& shown) {
    std::set<int> ranks;
    for (const analysis::RankTimes& rank : result.ranks)
        if (shown.has_process(rank.process)) ranks.insert(rank.rank);
    std::vector<Traffic> pairs = result.traffic;
    std::erase_if(pairs, [&](const Traffic& pair) {
        return !ranks.contains(pair.sender) && !ranks.contains(pair.receiver);
    });
    for (const Traffic& pair : pairs) ranks.insert({pair.sender, pair.receiver});

    std::vector<std::string> remarks;
    if (std::ssize(result.ranks) < result.job_size)
        remarks.push_back(
            fmt::format("only {} of the job's {} ranks are here, so what the others send is missing",
                        format_count(result.ranks.size()), format_count(result.job_size)));
    if (format == Format::kTable && ranks.size() <= kMostColumns) {
        print_matrix(output, pairs, ranks);
    } else {
        std::ranges::stable_sort(pairs, std::greater(), &Traffic::bytes);
        if (pairs.size() > limit) {
            remarks.push_back(fmt::format("{} left out; --limit 0 shows all",
                                          format_count(pairs.size() - limit, "more pair")));
            pairs.resize(limit);
        }
        print_pairs(output, format, trace, pairs);
    }
    print_remarks(output, format, remarks);
}

}  // namespace luge::cli
