#include "cli/heap/heap_report.h"

#include <algorithm>

#include "cli/messages.h"
#include "cli/table.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::HeapFrame;
using analysis::HeapMeasure;
using analysis::HeapRanking;
using analysis::HeapRow;
using analysis::HeapView;

constexpr size_t kWidestName = 72;
constexpr size_t kWidestStandardName = 48;
constexpr size_t kProcessesAtEnd = 3;
constexpr uint64_t kRowsAtEnd = 3;
constexpr uint32_t kFramesAtEnd = 4;

Cell frame_cell(const trace::Trace& trace, const analysis::HeapProfile& profile, const HeapFrame& frame) {
    const std::string& file = profile.files[frame.file];
    const std::string& name = trace.names[frame.name].text;
    const std::string_view module = trace.module_name(frame.name);
    // Few lines have room for the arguments of a template.
    Cell cell{shorten_name(printable(name), frame.is_standard ? kWidestStandardName : kWidestName)};
    if (frame.line != 0 && !file.empty() && !frame.is_standard)
        cell.remark = fmt::format("  {}:{}", std::filesystem::path(file).filename().string(), frame.line);
    else if (!frame.is_standard && trace.names[frame.name].module && !name.starts_with(module))
        cell.remark = fmt::format("  in {}", module);
    return cell;
}

std::string course_of(const analysis::HeapHistory& history) {
    constexpr std::array<std::string_view, 8> kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const double highest = static_cast<double>(std::ranges::max(history)) + 1;
    std::string course;
    for (size_t step = 2; step < history.size(); step += 2)
        course +=
            kBars[std::min(static_cast<size_t>(static_cast<double>(history[step]) / highest * kBars.size()),
                           kBars.size() - 1)];
    return course;
}

}  // namespace

std::string amount_text(trace::HeapAmount amount) {
    return fmt::format("{} in {}", format_size(amount.bytes), format_count(amount.blocks(), "block"));
}

void warn_about_unhooked(const trace::Trace& trace) {
    if (analysis::has_unhooked_programs(trace))
        warn(fmt::format("the heap of {} is not complete: it lacks the programs that ran untraced",
                         trace.path.string()));
}

void print_ranking(Output& output, const trace::Trace& trace, const HeapView& view,
                   const HeapRanking& ranking) {
    const bool is_growth = view.measure == HeapMeasure::kGrowth;
    Table table(output, {{"Share", TableColumn::kNumber, 1},
                         {is_growth ? "Growth" : "Bytes"},
                         {is_growth ? "Course" : "Blocks"},
                         {"Allocated in, and its callers", TableColumn::kName}});
    for (const HeapRow& row : ranking.rows) {
        std::vector<Cell> cells = {{format_percent(view.weight_of(row.amount),
                                                   std::max<uint64_t>(view.weight_of(ranking.total), 1))},
                                   {format_size(row.amount.bytes)},
                                   {is_growth ? course_of(row.history) : format_count(row.amount.blocks())},
                                   {"(filtered out)"}};
        if (row.frames.empty()) table.add(cells);
        for (size_t depth = 0; depth < row.frames.size(); depth++) {
            const HeapFrame& frame = view.profile.frames[row.frames[depth]];
            if (depth > 0 && trace.names[frame.name].text == "_start") break;
            cells.back() = frame_cell(trace, view.profile, frame);
            if (depth > 0) cells.back().indent = "  ";
            table.add(std::exchange(cells, std::vector<Cell>(cells.size())));
        }
    }
    table.finish();
}

Json::Members row_json(const trace::Trace& trace, const HeapView& view, const HeapRow& row) {
    std::vector<Json> path;
    path.reserve(row.frames.size());
    for (uint32_t index : row.frames) {
        const HeapFrame& frame = view.profile.frames[index];
        path.push_back(Json::object({{"name", trace.names[frame.name].text},
                                     {"module", Json::if_known(trace.module_name(frame.name))},
                                     {"file", Json::if_known(view.profile.files[frame.file])},
                                     {"line", frame.line != 0 ? Json(frame.line) : Json()}}));
    }
    const bool is_growth = view.measure == HeapMeasure::kGrowth;
    Json::Members members = {{"measure", analysis::kHeapMeasures[static_cast<size_t>(view.measure)]},
                             {"bytes", row.amount.bytes},
                             {"blocks", is_growth ? Json() : Json(row.amount.blocks())},
                             {"path", path}};
    if (is_growth) members.emplace_back("history", std::vector(row.history.begin(), row.history.end()));
    return members;
}

HeldAtEnd::HeldAtEnd(const analysis::Selection& selection) : trace_(selection.trace()) {
    auto has_failed = [&](const trace::Process& process) {
        using How = trace::ProcessEnd::How;
        const How how = process.end.how;
        return selection.has_process(process.id) &&
               (how == How::kSignal || how == How::kAbort || how == How::kUnknown);
    };
    if (!analysis::has_heap(trace_) || selection.filter().to ||
        std::ranges::none_of(trace_.processes, has_failed))
        return;
    profile_ = build_heap_profile(analysis::Selection(trace_, {.processes = selection.filter().processes}));
    std::map<trace::ProcessId, uint64_t> held;
    for (const analysis::HeapEntry& entry : profile_.entries)
        if (entry.process && has_failed(trace_.processes[*entry.process]))
            held[*entry.process] += entry.sums.left.bytes;
    for (const auto& [process, bytes] : held)
        if (bytes > 0) processes_.push_back(process);
    std::ranges::stable_sort(processes_, std::greater(),
                             [&](trace::ProcessId process) { return held[process]; });
    processes_.resize(std::min(processes_.size(), kProcessesAtEnd));
}

void HeldAtEnd::print(Output& output) const {
    const HeapView view{profile_, HeapMeasure::kLive};
    for (trace::ProcessId id : processes_) {
        const HeapRanking ranking = rank_paths(view, {kFramesAtEnd, true, id, kRowsAtEnd});
        output.write("\n");
        print_paragraph(output,
                        fmt::format("{} (pid {}) held {}{} at its end; `luge heap --show live` has all paths",
                                    trace_.processes[id].title(), trace_.processes[id].pid,
                                    profile_.interval != 0 ? "about " : "", amount_text(ranking.total)),
                        Style::kBold);
        print_ranking(output, trace_, view, ranking);
    }
}

Json HeldAtEnd::json() const {
    const HeapView view{profile_, HeapMeasure::kLive};
    std::vector<Json> processes;
    for (trace::ProcessId id : processes_) {
        const HeapRanking ranking = rank_paths(view, {.process = id, .most_rows = kRowsAtEnd});
        std::vector<Json> rows;
        rows.reserve(ranking.rows.size());
        for (const HeapRow& row : ranking.rows) rows.push_back(Json::object(row_json(trace_, view, row)));
        processes.push_back(Json::object({{"pid", trace_.processes[id].pid},
                                          {"bytes", ranking.total.bytes},
                                          {"blocks", ranking.total.blocks()},
                                          {"rows", rows}}));
    }
    return processes;
}

}  // namespace luge::cli
