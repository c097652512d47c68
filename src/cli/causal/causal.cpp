// `luge causal`: what should be made faster?
#include <mutex>

#include "analysis/name_search.h"
#include "binary/debug_files.h"
#include "cli/causal/causal_report.h"
#include "cli/commands.h"
#include "patch/spin_loop.h"
#include "support/error.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::causal::Goal;

constexpr uint64_t kTableRows = 15;

// Looks at the code in the modules' files, if those are still the same.
class SpinLoops {
public:
    explicit SpinLoops(const trace::Trace& trace) : trace_(trace) {}

    bool has(trace::ModuleId id, uint64_t address) {
        const std::scoped_lock lock(mutex_);
        const auto [known, is_new] = known_.try_emplace({id, address});
        if (!is_new) return known->second;
        const auto [file, is_first] = files_.try_emplace(id);
        if (is_first) file->second = binary::try_to_open(trace_.modules[id].path);
        const std::optional<binary::ElfFile>& opened = file->second;
        return known->second = opened && opened->build_id() == trace_.modules[id].build_id &&
                               address <= UINT32_MAX && patch::is_in_spin_loop(*opened, address);
    }

private:
    const trace::Trace& trace_;
    std::mutex mutex_;
    std::map<trace::ModuleId, std::optional<binary::ElfFile>> files_;
    std::map<std::pair<trace::ModuleId, uint64_t>, bool> known_;
};

Goal find_goal(const trace::Trace& trace, Goal::Kind kind, const std::string& glob) {
    if (kind == Goal::Kind::kEnd) return {kind, {}};
    std::vector<uint8_t> names = analysis::match_names(trace, {&glob, 1});
    if (std::ranges::count(names, 1) == 0)
        throw Error("{}", analysis::explain_no_match(
                              trace, kind == Goal::Kind::kRate ? "--progress" : "--latency", glob));
    return {kind, std::move(names)};
}

int run(const Arguments& arguments) {
    if (arguments.has("--latency") && arguments.has("--progress"))
        throw UsageError("--latency and --progress are two goals; choose one");
    const bool is_coz = arguments.value("--format") == "coz";
    if (is_coz && arguments.has("--path"))
        throw UsageError("Coz's format has no critical path; leave --path out");
    const std::optional<uint64_t> cores = parse_count_option(arguments, "--cores");
    if (cores == 0) throw UsageError("--cores must be at least 1");
    const Goal::Kind kind = arguments.has("--latency")    ? Goal::Kind::kLatency
                            : arguments.has("--progress") ? Goal::Kind::kRate
                                                          : Goal::Kind::kEnd;
    const std::string goal =
        arguments.value("--latency").value_or(arguments.value("--progress").value_or(""));
    const uint64_t limit = is_coz || arguments.has("--path") ? parse_limit(arguments, 0)
                                                             : parse_row_limit(arguments, kTableRows);
    analysis::Filter filter = parse_filter(arguments);
    const trace::Trace trace = open_trace(arguments);
    require_timeline(trace, "`luge causal`");
    const analysis::Selection names(trace, std::move(filter));

    SpinLoops spin_loops(trace);
    const analysis::causal::Prediction prediction = analysis::causal::predict(
        names, {find_goal(trace, kind, goal), cores,
                [&](trace::ModuleId module, uint64_t address) { return spin_loops.has(module, address); }});
    const CausalReport report{trace, prediction, kind, goal, limit};
    Output output(output_path(arguments, trace));
    if (is_coz)
        print_coz_profile(output, report);
    else if (arguments.has("--path"))
        print_critical_path(output, parse_format(arguments), report);
    else
        print_gains(output, parse_format(arguments), report);
    output.flush();
    warn_about(names);
    return 0;
}

}  // namespace

Command causal_command() {
    std::vector<Option> report = report_options(kTableRows);
    report.front().choices.emplace_back("coz");
    return {.name = "causal",
            .summary = "Predict what making each function faster would gain",
            .operands = {trace_operand()},
            .options = joined(
                {{{"--latency", "NAME", "The goal is the mean duration of this function, phase or flow"},
                  {"--progress", "NAME", "The goal is the rate of this mark or call"},
                  {"--path", "", "List the whole critical path, in order"},
                  {"--cores", "N", "Predict for this many cores, and not for those of the recording"}},
                 report,
                 filter_options({"--only", "--skip", "--kinds"})}),
            .examples = {"luge causal", "luge causal --latency handle_request", "luge causal --path",
                         "luge causal --format coz -o profile.coz"},
            .run = run};
}

}  // namespace luge::cli
