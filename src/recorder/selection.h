// Which modules and functions the user wants traced, and what Luge itself needs to watch.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "binary/function_names.h"
#include "patch/plan.h"
#include "trace/wording.h"

namespace luge::recorder {

struct Selection {
    std::vector<std::string> only;
    std::vector<std::string> skip;
    std::vector<std::string> modules;
    std::vector<std::string> skip_modules;
    std::vector<std::string> sources;
    std::vector<std::string> skip_sources;
    uint64_t min_size = 0;
    trace::KindSet kinds = trace::KindSet().set();
    bool only_exit_hooks = false;  // for a program's own tracer, which patches nothing else
};

// A glob as the user gave it, such as {"--only", "parse*"}.
using Filter = std::pair<std::string, std::string>;

struct ModuleChoice {
    std::string not_traced;                  // why it gets no function probes, or empty
    std::optional<patch::PlanOptions> plan;  // nothing if it is left wholly alone
    std::vector<bool> functions;             // for each function of the plan
    std::vector<Filter> matched;
};

ModuleChoice choose_module(const Selection& selection, const std::string& name, const binary::ElfFile& file);
void choose_functions(const Selection& selection, const std::string& module_name,
                      const binary::FunctionNames& names, const patch::Plan& plan, ModuleChoice& choice);
std::vector<Filter> all_filters(const Selection& selection);

}  // namespace luge::recorder
