#include "cli/coverage/verdicts.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "binary/function_names.h"
#include "patch/plan_cache.h"
#include "recorder/modules/probed_functions.h"
#include "recorder/modules/selection.h"
#include "support/error.h"

namespace luge::cli {
namespace {

using binary::SourceFunction;

// One function of the binary. A function of the source may have several, or none.
struct Code {
    uint64_t address = 0;
    uint32_t size = 0;
    bool is_fragment = false;  // no call enters it
    bool ran = false;
    uint64_t calls = 0;
    bool has_all_calls = true;
    std::string_view doubt;     // why it may have run unseen
    bool is_described = false;  // by DWARF
};

// `parse` for `parse.part.0` and the compiler's other clones.
std::string_view stem_of(std::string_view symbol) { return symbol.substr(0, symbol.find('.', 1)); }

class Judge {
public:
    Judge(const trace::Module& module, const ModuleEvidence& evidence, const binary::ElfFile& file,
          std::string_view doubt)
        : module_(module), evidence_(evidence), names_(file) {
        names_.allow_servers();
        const patch::ReadyPlan plan = patch::cached_plan(file, {});
        for (const patch::PlannedFunction& function : plan.functions) {
            const auto calls = evidence.calls.find(function.address);
            const bool was_entered = calls != evidence.calls.end();
            code_.push_back({.address = function.address,
                             .size = function.size,
                             .is_fragment = function.skipped == patch::SkipReason::kNotCalled,
                             .ran = was_entered || evidence.sampled.contains(function.address),
                             .calls = was_entered ? calls->second : 0,
                             .has_all_calls = !evidence.with_lost_counts.contains(function.address),
                             .doubt = doubt});
        }
        doubt_unprobed(plan.functions);
        doubt_resolvers(file);
    }

    std::vector<CoveredFunction> judge_all() {
        const std::vector<SourceFunction> sources = names_.source_functions();
        for (const SourceFunction& function : sources) symbol_uses_[function.symbol]++;
        for (const SourceFunction& function : sources) judge_source(function);
        for (Code& code : code_) {
            if (code.is_described) continue;
            CoveredFunction function = judge({&code});
            if (function.coverage == Coverage::kNever)
                set(function, Coverage::kUncalled, "no debug information tells whether it was inlined");
            add(std::move(function));
        }
        return std::move(functions_);
    }

private:
    static void set(CoveredFunction& function, Coverage coverage, std::string_view reason) {
        function.coverage = coverage;
        function.reason = reason;
    }

    void doubt_unprobed(std::span<const patch::PlannedFunction> planned) {
        for (const trace::Module& description : evidence_.descriptions) {
            const std::optional<std::vector<bool>> probed = recorder::which_had_probes(planned, description);
            if (!probed) throw Error("{} has other functions than those that were recorded", module_.path);
            for (size_t index = 0; index < planned.size(); index++) {
                if ((*probed)[index]) continue;
                const std::string_view reason = patch::describe(planned[index].skipped);
                code_[index].doubt = reason.empty() ? "it was not traced" : reason;
            }
        }
    }

    // The loader may run an IFUNC's resolver before there are probes. Whatever looks like a direct call or
    // jump in it counts as one.
    void doubt_resolvers(const binary::ElfFile& file) {
        constexpr uint8_t kCall = 0xe8;
        constexpr uint8_t kJump = 0xe9;
        constexpr size_t kLength = 5;
        std::vector<uint64_t> left;
        for (const binary::Relocation& relocation : file.relocations())
            if (relocation.type == R_X86_64_IRELATIVE) left.push_back(relocation.addend);
        for (const binary::Symbol& symbol : file.dynamic_symbols())
            if (symbol.defined && symbol.type == STT_GNU_IFUNC) left.push_back(symbol.address);
        for (std::set<uint64_t> seen; !left.empty();) {
            const auto code = std::ranges::lower_bound(code_, left.back(), {}, &Code::address);
            const bool is_new =
                code != code_.end() && code->address == left.back() && seen.insert(left.back()).second;
            left.pop_back();
            if (!is_new) continue;
            code->doubt = "the loader may run it before it has probes";
            const binary::Bytes bytes = file.bytes_at(code->address);
            for (size_t at = 0; at + kLength <= std::min<size_t>(code->size, bytes.size()); at++) {
                int32_t distance = 0;
                std::memcpy(&distance, &bytes[at + 1], sizeof distance);
                if (bytes[at] == kCall || bytes[at] == kJump)
                    left.push_back(code->address + at + kLength + distance);
            }
        }
    }

    // A fragment, such as a cold part, runs only if the rest does.
    std::vector<Code*> code_in(std::span<const SourceFunction::Body> bodies) {
        std::vector<Code*> found;
        for (const SourceFunction::Body& body : bodies) {
            std::vector<Code*> own;
            for (const SourceFunction::Range& range : body) {
                for (auto code = std::ranges::lower_bound(code_, range.address, {}, &Code::address);
                     code != code_.end() && code->address < range.end; ++code) {
                    code->is_described = true;
                    own.push_back(&*code);
                }
            }
            if (!std::ranges::all_of(own, &Code::is_fragment))
                std::erase_if(own, [](const Code* code) { return code->is_fragment; });
            found.insert(found.end(), own.begin(), own.end());
        }
        std::ranges::sort(found);
        found.erase(std::ranges::unique(found).begin(), found.end());
        return found;
    }

    // Each call enters one of a function's clones. But a part that was split off, and another variant of a
    // destructor, may be entered in the same call.
    uint64_t calls_of(const std::vector<Code*>& copies) const {
        std::map<std::pair<std::string_view, bool>, uint64_t> sums;
        uint64_t most = 0;
        for (const Code* code : copies) {
            const std::string_view symbol = names_.symbol_at(code->address);
            most = std::max(
                most, sums[{stem_of(symbol), symbol.find(".part.") != std::string::npos}] += code->calls);
        }
        return most;
    }

    // By the function's own code alone.
    CoveredFunction judge(const std::vector<Code*>& copies) const {
        CoveredFunction function{.coverage = Coverage::kNever, .calls = calls_of(copies)};
        for (const Code* code : copies) {
            function.has_all_calls &= code->has_all_calls && code->doubt.empty();
            if (!code->doubt.empty()) set(function, Coverage::kUnknown, code->doubt);
        }
        if (std::ranges::any_of(copies, &Code::ran)) set(function, Coverage::kRan, "");
        if (copies.empty()) return function;
        function.address = copies[0]->address;
        function.symbol = names_.symbol_at(*function.address);
        function.name = recorder::shown_function(module_.name, names_, *function.address).text;
        function.source = names_.source_at(*function.address).value_or(binary::SourceLocation());
        return function;
    }

    void judge_source(const SourceFunction& source) {
        const std::vector<Code*> hosts = code_in(source.hosts);
        // Where nothing was inlined, the symbols tell apart what DWARF may not, such as lambdas on one line.
        const bool is_inlined = source.was_inlined || !source.hosts.empty();
        std::map<std::string_view, std::vector<Code*>> variants;
        for (Code* code : code_in(source.bodies))
            variants[is_inlined ? "" : stem_of(names_.symbol_at(code->address))].push_back(code);
        if (variants.empty() && is_inlined) variants[""] = {};
        for (const auto& [stem, copies] : variants) {
            CoveredFunction function = judge(copies);
            if (copies.empty() || stem_of(function.symbol) != function.symbol) {
                function.symbol = copies.empty() ? source.symbol : std::string(stem_of(function.symbol));
                function.name = binary::demangle(function.symbol);
            }
            if (!source.location.file.empty()) function.source = source.location;
            if (is_inlined) weigh_inlining(source, hosts, function);
            if (function.coverage == Coverage::kNever && source.may_vanish)
                set(function, Coverage::kUncalled, "the compiler may have worked out its calls");
            add(std::move(function));
        }
    }

    void weigh_inlining(const SourceFunction& source, const std::vector<Code*>& hosts,
                        CoveredFunction& function) const {
        const auto host =
            std::ranges::find_if(hosts, [](const Code* code) { return code->ran || !code->doubt.empty(); });
        function.has_all_calls = false;
        if (evidence_.sampled_inlined.contains(source.symbol) && !is_ambiguous(source))
            set(function, Coverage::kRan, "");
        if (function.coverage != Coverage::kNever) return;
        if (host != hosts.end())
            set(function, Coverage::kUnknown,
                "inlined into " + recorder::shown_function(module_.name, names_, (*host)->address).text);
        else if (hosts.empty())
            set(function, Coverage::kUnknown, "inlined, and no code of it is left");
        else  // an inlined copy may have merged into the code around it, and then DWARF does not list it
            set(function, Coverage::kUncalled, "inlined, and no copy that is known ran");
    }

    // A sample has only the symbol of an inlined function, which static functions may share.
    bool is_ambiguous(const SourceFunction& source) const { return symbol_uses_.at(source.symbol) > 1; }

    // A call of code that several functions share does not tell which of them was meant.
    void add(CoveredFunction function) {
        if (function.address && !listed_.insert(*function.address).second) return;
        const std::vector<std::string> folded =
            function.address ? names_.function_at(*function.address).folded : std::vector<std::string>();
        if (!folded.empty() && function.coverage == Coverage::kRan) {
            set(function, Coverage::kUnknown, "code that it shares with another function ran");
            function.calls = 0;
            function.has_all_calls = false;
        }
        if (function.coverage == Coverage::kRan && function.calls == 0) {
            function.calls = 1;
            function.has_all_calls = false;
        }
        functions_.push_back(function);
        for (const std::string& other : folded) {
            function.name = function.symbol = other;
            function.source = {};
            functions_.push_back(function);
        }
    }

    const trace::Module& module_;
    const ModuleEvidence& evidence_;
    binary::FunctionNames names_;
    std::vector<Code> code_;  // by address
    std::map<std::string, size_t> symbol_uses_;
    std::set<uint64_t> listed_;  // addresses
    std::vector<CoveredFunction> functions_;
};

}  // namespace

CoveredModule cover_module(const trace::Module& module, const ModuleEvidence& evidence, bool lacks_calls,
                           bool was_also_untraced) {
    if (module.probed_runs.empty()) throw Error("its trace does not say which functions had probes");
    const binary::ElfFile file(module.path);
    if (file.build_id() != module.build_id) throw Error("{} has changed since it was recorded", module.path);
    const std::string_view doubt = lacks_calls         ? "a part of the run was not recorded"
                                   : was_also_untraced ? "its module was not traced in every run"
                                                       : "";
    CoveredModule covered{module.name, Judge(module, evidence, file, doubt).judge_all()};
    std::ranges::sort(covered.functions, {}, [](const CoveredFunction& function) {
        const bool is_systems = function.source.file.empty() || function.source.file.starts_with("/usr/");
        return std::tuple(is_systems, std::string_view(function.source.file), function.source.line,
                          function.address, std::string_view(function.name));
    });
    return covered;
}

}  // namespace luge::cli
