// `luge last` for people: the ending and what stands out in words, then the stacks and the last calls.
#include <algorithm>
#include <set>

#include "cli/last/last_report.h"
#include "cli/table.h"
#include "support/text.h"
#include "support/units.h"
#include "trace/arguments.h"

namespace luge::cli {
namespace {

using analysis::OpenCall;
using analysis::ProcessEnding;
using analysis::RecentCall;
using analysis::ThreadEnd;
using trace::NameId;
using trace::Nanos;

constexpr size_t kLabelWidth = 9;
constexpr size_t kWidestNameInProse = 60;
constexpr size_t kMostEndings = 4;
constexpr size_t kMostUnusualCalls = 4;
constexpr size_t kMostWaits = 8;
constexpr size_t kOuterFrames = 6;
constexpr size_t kInnerFrames = 18;

class LastTable {
public:
    LastTable(Output& output, const LastReport& report, uint64_t limit)
        : output_(output), report_(report), trace_(report.trace), is_unlimited_(limit == UINT64_MAX) {
        if (report.moments.processes.empty()) return;
        end_ = report.moments.processes[0].time;
        // With --to, the threads stop before the process does.
        std::optional<Nanos> latest;
        for (const ThreadEnd& thread : report.moments.threads)
            latest = std::max(latest.value_or(0), thread.time);
        if (report.stops_early) end_ = std::min(end_, latest.value_or(end_));
    }

    void print() {
        print_endings();
        print_waits();
        print_unusual();
        print_stacks();
        print_recent();
    }

private:
    void line(std::string_view label, const std::string& text, Style style = Style::kPlain) {
        print_paragraph(output_, fmt::format("{:<{}}{}", label, kLabelWidth, text), style, kLabelWidth);
    }

    std::string name(NameId id) const {
        return shorten_name(printable(trace_.names[id].text), kWidestNameInProse);
    }

    std::string before_end(Nanos time) const {
        return time <= end_ ? "-" + format_duration(end_ - time) : "+" + format_duration(time - end_);
    }

    void print_endings() {
        std::set<trace::ProcessId> shown;
        for (const ThreadEnd& thread : report_.moments.threads) shown.insert(thread.track->process);
        size_t printed = 0;
        for (const ProcessEnding& ending : report_.moments.processes) {
            const trace::ProcessInfo& process = *ending.process;
            if (printed > 0 && (!shown.contains(process.id) || (printed >= kMostEndings && !is_unlimited_)))
                continue;
            line(printed++ == 0 ? "End" : "",
                 fmt::format("{} (process {}) {} after {}", process.title(), process.pid,
                             ending.is_live ? "is still running" : trace::describe_end(process.end),
                             format_duration(ending.time - process.start)),
                 process.end.signal ? Style::kAlarming : Style::kPlain);
        }
        if (report_.moments.threads.empty() || report_.stops_early) return;
        const ThreadEnd& thread = report_.moments.threads[0];
        if (thread.track->process == report_.moments.processes[0].process->id &&
            report_.moments.processes[0].tid == thread.track->tid)
            print_innermost_call(thread, report_.ways[0]);
    }

    void print_innermost_call(const ThreadEnd& thread, const analysis::CountedCode::Way& way) {
        if (!thread.last_counted || !thread.last_counted->is_latest) {
            if (thread.innermost) line("In", name(*thread.innermost));
            return;
        }
        std::vector<std::string> callers;
        for (size_t index = way.callers.size(); index-- > 0;) callers.push_back(name(way.callers[index]));
        if (thread.innermost) callers.push_back(name(*thread.innermost));
        std::string text =
            fmt::format("counted code: {}, which it entered last", name(thread.last_counted->name));
        if (!callers.empty()) {
            text += fmt::format(", or if that had returned, its {}caller {}",
                                way.is_one_of_several ? "usual " : "", fmt::join(callers, " or "));
        }
        line("In", text);
    }

    void print_waits() {
        const auto& [waits, deadlocks] = report_.waits;
        std::set<size_t> shown;
        for (const std::vector<size_t>& cycle : deadlocks) {
            line("Deadlock",
                 cycle.size() == 1 ? "a thread waits for itself:"
                                   : format_count(cycle.size(), "thread") + " wait for each other:",
                 Style::kAlarming);
            for (size_t index : cycle) line("", wait_text(waits[*shown.insert(index).first]));
        }
        size_t others = 0;
        for (size_t index = 0; index < waits.size(); index++)
            if (!shown.contains(index) && (others++ < kMostWaits || is_unlimited_))
                line(others == 1 ? "Waiting" : "", wait_text(waits[index]));
        if (others > kMostWaits && !is_unlimited_)
            line("", format_count(others - kMostWaits) + " more; --limit 0 shows all", Style::kFaint);
    }

    void print_unusual() {
        const std::vector<analysis::UnusualCall>& calls = report_.unusual.calls;
        const size_t shown = is_unlimited_ ? calls.size() : std::min(calls.size(), kMostUnusualCalls);
        const std::optional<Nanos> from = report_.unusual.searched_from;
        for (size_t index = 0; index < shown; index++) {
            const auto& [call, earlier] = calls[index];
            std::string history =
                earlier == 0 ? "no earlier call" : "only " + format_count(earlier, "earlier call");
            if (call.calls > 1)
                history = fmt::format("{} calls in {}, and {}", format_count(call.calls),
                                      format_duration(call.start - call.first_start), history);
            if (from)
                history += " in the last " + format_duration(end_ - *from);
            else if (trace_.is_overwritten())
                history += " in the window";
            line(index == 0 ? "Unusual" : "",
                 fmt::format("{} in thread {}, {} {} the end: {}", name(call.name),
                             trace_.tracks[call.track].label(), format_duration(std::abs(end_ - call.start)),
                             call.start <= end_ ? "before" : "after", history),
                 Style::kNotable);
        }
        if (shown < calls.size())
            line("", format_count(calls.size() - shown) + " more; --limit 0 shows all", Style::kFaint);
    }

    // A function that calls itself takes one row.
    std::vector<std::vector<Cell>> frame_rows(std::span<const OpenCall> calls) const {
        std::vector<std::vector<Cell>> rows;
        for (size_t first = 0, end = 0; first < calls.size(); first = end) {
            const OpenCall& call = calls[first];
            while (end < calls.size() && calls[end].name == call.name) end++;
            Cell cell = name_cell(trace_.names[call.name]);
            if (end - first > 1) cell.remark += fmt::format(" [{} deep]", format_count(end - first));
            if (first == 0 && call.stack != 0) cell.remark += fmt::format(" [fiber {}]", call.stack);
            cell.remark += arguments_remark(trace_.names[call.name], call.arguments);
            rows.push_back({{}, {format_duration(call.open_for)}, std::move(cell)});
        }
        if (is_unlimited_ || rows.size() <= kOuterFrames + kInnerFrames + 1) return rows;
        const size_t hidden = rows.size() - kOuterFrames - kInnerFrames;
        rows.erase(rows.begin() + kOuterFrames + 1, rows.end() - kInnerFrames);
        rows[kOuterFrames] = {{}, {}, {format_count(hidden) + " more; --limit 0 shows all", Style::kFaint}};
        return rows;
    }

    void add_counted_rows(std::vector<std::vector<Cell>>& rows, const ThreadEnd& thread,
                          const analysis::CountedCode::Way& way) const {
        auto add = [&](NameId id, std::string_view remark) {
            Cell cell = name_cell(trace_.names[id]);
            cell.remark += fmt::format(" [counted; {}]", remark);
            rows.push_back({{}, {"?", Style::kFaint}, std::move(cell)});
        };
        if (!thread.last_counted) return;
        for (NameId caller : way.callers) add(caller, way.is_one_of_several ? "the usual way" : "on the way");
        // It may be the caller to which the last timed call returned, which matters most after a crash.
        if (thread.last_counted->is_latest)
            add(thread.last_counted->name, "entered last");
        else if (trace_.processes[thread.track->process].end.signal && !thread.recent.empty() &&
                 thread.recent[0].outcome == trace::Outcome::kReturned)
            add(thread.last_counted->name, "perhaps the caller of the last timed call");
    }

    std::vector<std::vector<Cell>> thread_rows(const ThreadEnd& thread,
                                               const analysis::CountedCode::Way& way) const {
        std::vector<std::vector<Cell>> rows;
        const Indentation indentation(output_);
        std::span<const OpenCall> rest = thread.open;
        const bool has_ended =
            !thread.innermost && thread.track->tid != trace_.processes[thread.track->process].end.tid;
        if (has_ended) return rows;
        for (size_t stacks = 0; stacks == 0 || !rest.empty(); stacks++) {
            if (stacks > kInnerFrames && !is_unlimited_) {
                rows.push_back({{}, {}, {"more fibers; --limit 0 shows all", Style::kFaint}});
                break;
            }
            const size_t size = std::ranges::find_if(
                                    rest, [&](const OpenCall& call) { return call.stack != rest[0].stack; }) -
                                rest.begin();
            std::vector<std::vector<Cell>> stack = frame_rows(rest.first(size));
            rest = rest.subspan(size);
            if (stacks == 0) add_counted_rows(stack, thread, way);
            for (size_t depth = 0; depth < stack.size(); depth++) {
                stack[depth].back().indent = indentation.at(depth);
                rows.push_back(std::move(stack[depth]));
            }
        }
        return rows;
    }

    void print_stacks() {
        std::optional<Table> table;
        for (size_t index = 0; index < report_.moments.threads.size(); index++) {
            const ThreadEnd& thread = report_.moments.threads[index];
            std::vector<std::vector<Cell>> rows = thread_rows(thread, report_.ways[index]);
            if (rows.empty()) continue;
            if (!table) {
                output_.write("\n");
                table.emplace(output_, std::vector<TableColumn>{{"Thread", TableColumn::kText},
                                                                {"Open for"},
                                                                {"Open calls", TableColumn::kName}});
            }
            rows[0][0] = {thread.track->thread_id()
                              ? fmt::format("{} {}", thread.track->tid, thread.track->name)
                              : thread.track->name};
            for (std::vector<Cell>& row : rows) table->add(std::move(row));
        }
        if (table) table->finish();
    }

    void print_recent() {
        if (report_.recent.empty()) return;
        std::set<NameId> unusual;
        for (const analysis::UnusualCall& call : report_.unusual.calls) unusual.insert(call.latest.name);
        output_.write("\n");
        Table table(output_, {{"Began"},
                              {"Duration"},
                              {"Thread"},
                              {"Calls", TableColumn::kNumber, 1},
                              {"Last calls", TableColumn::kName}});
        for (const RecentCall& call : report_.recent) {
            Cell cell = name_cell(trace_.names[call.name]);
            if (unusual.contains(call.name)) cell.style = Style::kNotable;
            if (call.caller)
                cell.remark += " from " + shorten_name(printable(trace_.names[*call.caller].text),
                                                       kWidestNameInProse / 2);
            if (report_.is_counted[call.name]) cell.remark += " [later only counted]";
            if (call.outcome == trace::Outcome::kUnwound) cell.remark += " [unwound]";
            const bool is_finished = trace::is_finished(call.outcome);
            table.add({{before_end(call.start)},
                       {(is_finished ? "" : ">") + format_duration(call.duration)},
                       {trace_.tracks[call.track].label(), Style::kFaint},
                       {format_count(call.calls), call.calls > 1 ? Style::kPlain : Style::kFaint},
                       std::move(cell)});
        }
        table.finish();
    }

    Output& output_;
    const LastReport& report_;
    const trace::Trace& trace_;
    const bool is_unlimited_;
    Nanos end_ = 0;
};

}  // namespace

std::string wait_text(const analysis::OpenWait& wait) {
    auto thread = [](int tid, const trace::TrackInfo* track) {
        return track != nullptr && !track->name.empty() ? fmt::format("thread {} ({})", tid, track->name)
                                                        : fmt::format("thread {}", tid);
    };
    const std::string waiter = thread(wait.thread->tid, wait.thread);
    const std::string other = wait.awaited_id ? thread(*wait.awaited_id, wait.awaited) : "";
    if (wait.object.empty()) return fmt::format("{} waits for {} to end", waiter, other);
    return fmt::format("{} waits for {}, {}", waiter, wait.object,
                       wait.awaited_id ? fmt::format("which {} holds", other) : "whose holder is not known");
}

void print_last_table(Output& output, const LastReport& report, uint64_t limit) {
    LastTable(output, report, limit).print();
}

}  // namespace luge::cli
