// `luge ranks`: which MPI rank waits for which, and why?
#include "analysis/ranks.h"

#include <algorithm>

#include "analysis/rank_lag.h"
#include "cli/commands.h"
#include "cli/rank_traffic.h"
#include "cli/reading.h"
#include "cli/table.h"
#include "support/text.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::RankTimes;
using analysis::RankWait;

constexpr uint64_t kTableRows = 32;
constexpr size_t kExplainedWaits = 5;
constexpr size_t kListedWaits = 1000;

struct Finding {
    const RankWait* wait;
    std::optional<analysis::RankLag> lag;
    std::optional<int> next_cause;  // whom the rank that lags waits for itself
};

const std::string& host_of(const trace::Trace& trace, const RankTimes& rank) {
    return trace.files[trace.processes[rank.process].file].recording.host;
}

const RankTimes& times_of(const analysis::Ranks& result, int rank) {
    return *std::ranges::lower_bound(result.ranks, rank, {}, &RankTimes::rank);
}

// A fiftieth of the rank's time or more.
bool matters(trace::Nanos time, const RankTimes& rank) {
    return time > 0 && time >= (rank.compute + rank.wait + rank.transfer) / 50;
}

// The waits that matter, and take a twentieth of the longest.
std::vector<Finding> find_causes(const analysis::Selection& selection, const analysis::Ranks& result) {
    std::vector<Finding> findings;
    for (const RankWait& wait : result.waits) {
        if (findings.size() == kExplainedWaits || wait.wait < result.waits[0].wait / 20) break;
        const RankTimes& waiter = times_of(result, wait.ranks[0]);
        if (!matters(wait.longest_wait, waiter)) continue;
        Finding& finding = findings.emplace_back(Finding{&wait});
        if (!wait.waits_for) continue;
        finding.lag =
            analysis::explain_lag(selection.trace(), selection.filter(), *wait.waits_for, waiter.rank);
        if (finding.lag && finding.lag->slow_ns - finding.lag->fast_ns < wait.longest_wait / 3)
            finding.lag.reset();
        const RankTimes& cause = times_of(result, *wait.waits_for);
        if (!finding.lag && cause.wait >= wait.longest_wait / 2 && cause.waits_for != waiter.rank)
            finding.next_cause = cause.waits_for;
    }
    return findings;
}

// The ranks, and a regular verb in the form that goes with them.
std::string list_ranks(std::vector<int> ranks, std::string_view verb = "wait") {
    constexpr size_t kNamed = 6;
    if (ranks.size() == 1) return fmt::format("Rank {} {}s", ranks[0], verb);
    if (ranks.size() > kNamed)
        return fmt::format("{} ranks, above all rank {}, {}", format_count(ranks.size()), ranks[0], verb);
    std::ranges::sort(ranks);
    return fmt::format("Ranks {} and {} {}", fmt::join(ranks.begin(), ranks.end() - 1, ", "), ranks.back(),
                       verb);
}

std::string describe_lag(const trace::Trace& trace, const analysis::RankLag& lag, int fast_rank) {
    const std::string& name = trace.names[lag.name].text;
    if (lag.fast_calls == 0)
        return fmt::format("{} takes {} there, and does not run on rank {}", name,
                           format_duration(lag.slow_ns), fast_rank);
    const std::string calls = lag.slow_calls == lag.fast_calls
                                  ? ""
                                  : fmt::format(", in {} against {}", format_count(lag.slow_calls, "call"),
                                                format_count(lag.fast_calls));
    return fmt::format(
        "{} takes {:.1f} times as long there: {} against {} on rank {}{}", name,
        static_cast<double>(lag.slow_ns) / static_cast<double>(std::max<trace::Nanos>(lag.fast_ns, 1)),
        format_duration(lag.slow_ns), format_duration(lag.fast_ns), fast_rank, calls);
}

std::string place_of(const trace::Trace& trace, const RankWait& wait) {
    constexpr size_t kShownFrames = 4;
    std::vector<std::string_view> path;
    if (wait.path.size() > kShownFrames) path.emplace_back("...");
    for (trace::NameId name : std::span(wait.path).last(std::min(wait.path.size(), kShownFrames)))
        path.emplace_back(trace.names[name].text);
    return fmt::to_string(fmt::join(path, " > "));
}

// Empty only if no rank has enough such time to hide a wait that matters.
std::vector<std::string> describe_unclassified(const trace::Trace& trace, const analysis::Ranks& result,
                                               const std::vector<RankTimes>& shown) {
    std::vector<std::string> sentences;
    for (const RankWait& place : result.unclassified) {
        if (sentences.size() == kExplainedWaits) break;
        if (!matters(place.longest_wait, times_of(result, place.ranks[0]))) continue;
        sentences.push_back(fmt::format(
            "{} {} in {}, and the trace does not say how much of that is waiting.",
            list_ranks(place.ranks, "spend"), format_duration(place.wait), place_of(trace, place)));
    }
    const auto rank = std::ranges::find_if(
        shown, [](const RankTimes& times) { return matters(times.unclassified, times); });
    if (sentences.empty() && rank != shown.end())
        sentences.push_back(fmt::format("Of rank {}'s transfer, {} in various calls may be waiting.",
                                        rank->rank, format_duration(rank->unclassified)));
    return sentences;
}

std::string describe(const trace::Trace& trace, const Finding& finding) {
    const RankWait& wait = *finding.wait;
    if (!wait.waits_for)
        return fmt::format("{} in {}, which has not returned after {}.", list_ranks(wait.ranks),
                           place_of(trace, wait), format_duration(wait.longest_wait));
    std::string text =
        fmt::format("{} for rank {} in {}, {} in {}", list_ranks(wait.ranks), *wait.waits_for,
                    place_of(trace, wait), format_duration(wait.wait), format_count(wait.calls, "call"));
    if (finding.lag) text += ", because " + describe_lag(trace, *finding.lag, wait.ranks[0]);
    if (finding.next_cause) text += fmt::format(", because that rank waits for rank {}", *finding.next_cause);
    return text + ".";
}

std::vector<std::string> path_of(const trace::Trace& trace, const RankWait& wait) {
    std::vector<std::string> path;
    path.reserve(wait.path.size());
    for (trace::NameId name : wait.path) path.push_back(trace.names[name].text);
    return path;
}

Json wait_json(const trace::Trace& trace, const RankWait& wait, const std::vector<Finding>& findings) {
    const auto finding = std::ranges::find(findings, &wait, &Finding::wait);
    const analysis::RankLag* lag = finding != findings.end() && finding->lag ? &*finding->lag : nullptr;
    return Json::object({{"ranks", wait.ranks},
                         {"waits_for", wait.waits_for},
                         {"path", path_of(trace, wait)},
                         {"wait_ns", wait.wait},
                         {"calls", wait.calls},
                         {"cause", lag ? Json::object({{"name", trace.names[lag->name].text},
                                                       {"slow_ns", lag->slow_ns},
                                                       {"fast_ns", lag->fast_ns},
                                                       {"slow_calls", lag->slow_calls},
                                                       {"fast_calls", lag->fast_calls}})
                                       : Json()},
                         {"text", finding != findings.end() ? Json(describe(trace, *finding)) : Json()}});
}

Json::Members row_of(const trace::Trace& trace, const RankTimes& rank) {
    return {{"rank", rank.rank},
            {"host", host_of(trace, rank)},
            {"pid", trace.processes[rank.process].pid},
            {"compute_ns", rank.compute},
            {"wait_ns", rank.wait},
            {"transfer_ns", rank.transfer},
            {"unclassified_ns", rank.unclassified},
            {"unrecorded_ns", rank.unrecorded},
            {"caused_wait_ns", rank.caused_wait},
            {"waits_for", rank.waits_for},
            {"mpi_calls", rank.calls},
            {"messages_sent", rank.messages_sent},
            {"bytes_sent", rank.bytes_sent},
            {"messages_received", rank.messages_received},
            {"bytes_received", rank.bytes_received}};
}

void print_json(Output& output, const trace::Trace& trace, const std::vector<RankTimes>& rows,
                const analysis::Ranks& result, const std::vector<Finding>& findings) {
    JsonReport report(output);
    for (const RankTimes& rank : rows) report.add(row_of(trace, rank));
    std::vector<Json> waits;
    for (const RankWait& wait : std::span(result.waits).first(std::min(result.waits.size(), kListedWaits)))
        waits.push_back(wait_json(trace, wait, findings));
    std::vector<Json> unclassified;
    for (const RankWait& place :
         std::span(result.unclassified).first(std::min(result.unclassified.size(), kListedWaits)))
        unclassified.push_back(Json::object({{"ranks", place.ranks},
                                             {"path", path_of(trace, place)},
                                             {"time_ns", place.wait},
                                             {"calls", place.calls}}));
    report.finish(trace, {{"waits", waits},
                          {"unclassified", unclassified},
                          {"matched_messages", result.matched_messages},
                          {"unmatched_messages", result.unmatched_messages}});
}

void print_csv(Output& output, const trace::Trace& trace, const std::vector<RankTimes>& rows) {
    output.write(
        R"("Rank","Host","Pid","ComputeNs","WaitNs","TransferNs","CausedWaitNs","WaitsFor","MpiCalls",)"
        R"("MessagesSent","BytesSent","MessagesReceived","BytesReceived")"
        "\n");
    for (const RankTimes& rank : rows) {
        output.print("{},{},{},{},{},{},{},{},{},{},{},{},{}\n", rank.rank, csv_string(host_of(trace, rank)),
                     trace.processes[rank.process].pid, rank.compute, rank.wait, rank.transfer,
                     rank.caused_wait, rank.waits_for ? std::to_string(*rank.waits_for) : "", rank.calls,
                     rank.messages_sent, rank.bytes_sent, rank.messages_received, rank.bytes_received);
    }
}

void print_table(Output& output, const trace::Trace& trace, const std::vector<RankTimes>& rows) {
    Table table(output, {{"Rank"},
                         {"Compute"},
                         {"Wait"},
                         {"Transfer"},
                         {"Wait %"},
                         {"Waits for"},
                         {"Delays others", TableColumn::kNumber, 4},
                         {"Messages", TableColumn::kNumber, 2},
                         {"Sent", TableColumn::kNumber, 3},
                         {"Host", TableColumn::kText, 1}});
    for (const RankTimes& rank : rows) {
        const trace::Nanos all = rank.compute + rank.wait + rank.transfer;
        const Style style = rank.wait > all / 5 ? Style::kNotable : Style::kPlain;
        table.add({{std::to_string(rank.rank)},
                   {format_duration(rank.compute)},
                   {format_duration(rank.wait), style},
                   {format_duration(rank.transfer)},
                   {format_percent(rank.wait, all), style},
                   {rank.waits_for ? std::to_string(*rank.waits_for) : "-"},
                   {format_duration(rank.caused_wait)},
                   {format_count(rank.messages_sent)},
                   {format_size(rank.bytes_sent)},
                   {host_of(trace, rank), Style::kFaint}});
    }
    table.finish();
}

std::vector<std::string> remarks_on(const analysis::Ranks& result) {
    std::vector<std::string> remarks;
    if (result.ranks.size() < static_cast<size_t>(result.job_size))
        remarks.push_back(
            fmt::format("only {} of the job's {} ranks are here, so waits for the others count as "
                        "transfer; copy the files of all nodes into one folder",
                        format_count(result.ranks.size()), format_count(result.job_size)));
    const RankTimes& blindest = *std::ranges::max_element(result.ranks, {}, &RankTimes::unrecorded);
    if (matters(blindest.unrecorded, blindest))
        remarks.push_back(fmt::format("up to {} of a rank's time was not recorded, and is in no column",
                                      format_duration(blindest.unrecorded)));
    if (result.early_messages > 0)
        remarks.push_back(fmt::format(
            "{} to arrive before being sent, so the ranks' clocks differ and the waits are off by as much",
            format_count(result.early_messages, "message seems", "messages seem")));
    if (result.unmatched_messages > 0)
        remarks.push_back(fmt::format(
            "{} only one end here", format_count(result.unmatched_messages, "message has", "messages have")));
    return remarks;
}

int run(const Arguments& arguments) {
    const Format format = parse_format(arguments);
    const uint64_t limit = parse_row_limit(arguments, kTableRows);
    analysis::Filter filter = parse_filter(arguments);
    const trace::Trace trace = open_trace(arguments);
    require_timeline(trace, "`luge ranks`");
    // Whom a rank waits for is known only from all the others, so those filters choose among the results.
    const analysis::Selection shown(trace, {.processes = std::exchange(filter.processes, {})});
    const analysis::Selection selection(trace, std::move(filter), analysis::Selection::Ends::kEverywhere);
    analysis::Ranks result = analysis::analyse_ranks(selection, arguments.has("--matrix"));
    auto is_shown = [&](int rank) { return shown.has_process(times_of(result, rank).process); };
    if (arguments.has("--matrix")) {
        Output output(output_path(arguments, trace));
        print_traffic(output, format, limit, trace, result, shown);
        warn_about(selection);
        return 0;
    }
    for (std::vector<RankWait>* places : {&result.waits, &result.unclassified})
        std::erase_if(*places,
                      [&](const RankWait& wait) { return std::ranges::none_of(wait.ranks, is_shown); });
    const std::vector<Finding> findings = find_causes(selection, result);

    std::vector<std::string> remarks = remarks_on(result);
    std::vector<RankTimes> rows = result.ranks;
    std::erase_if(rows, [&](const RankTimes& rank) { return !is_shown(rank.rank); });
    const std::vector<std::string> doubts = describe_unclassified(trace, result, rows);
    if (rows.size() > limit) {
        std::ranges::stable_sort(rows, std::greater(), &RankTimes::caused_wait);
        remarks.push_back(
            fmt::format("these ranks delay the others most; {} left out, and --limit 0 shows all",
                        format_count(rows.size() - limit)));
        rows.resize(limit);
    }

    Output output(output_path(arguments, trace));
    if (format == Format::kJson) print_json(output, trace, rows, result, findings);
    if (format == Format::kCsv) print_csv(output, trace, rows);
    if (format == Format::kTable) {
        print_table(output, trace, rows);
        output.print("\n");
        if (findings.empty() && doubts.empty())
            print_paragraph(output, "No rank waits in one place for more than 2% of its time.");
        for (const Finding& finding : findings)
            print_paragraph(output, describe(trace, finding), Style::kPlain, 2);
        for (const std::string& doubt : doubts) print_paragraph(output, doubt, Style::kPlain, 2);
    }
    print_remarks(output, format, remarks);
    warn_about(selection);
    return 0;
}

}  // namespace

Command ranks_command() {
    // The others would leave a part of a rank's time in no column.
    const std::vector<Option> filters =
        filter_options({"--under", "--where", "--process", "--rank", "--from", "--to"});
    return {.name = "ranks",
            .summary = "Show which MPI rank waits for which, and why",
            .operands = {trace_operand()},
            .options = joined(
                {{{"--matrix", "", "Show who sends how much to whom"}}, report_options(kTableRows), filters}),
            .examples = {"mpirun -np 4 luge record -- ./app && luge ranks",
                         "luge ranks --rank 3 --from 10s --to 20s", "luge ranks --where 'step>=100'",
                         "luge ranks --matrix"},
            .run = run};
}

}  // namespace luge::cli
