#include "recorder/drain/site_names.h"

#include "channel/heap.h"
#include "recorder/drain/tail_calls.h"
#include "recorder/modules/selection.h"
#include "support/error.h"

namespace luge::recorder {

SiteNames::Code& SiteNames::code_of(const LoadedModule& module) {
    const auto [known, is_new] = code_.try_emplace(module.description.id);
    Code& code = known->second;
    if (is_new) {
        for (const patch::PlannedFunction& function : module.functions)
            for (patch::CodeRange part : function.parts.of(module.parts))
                code.parts[part.address] = {part.address + part.size, function.address};
        try {
            if (module.file)
                code.index.emplace(*module.file);
            else if (code.reopened.emplace(module.description.path).build_id() == module.description.build_id)
                code.index.emplace(*code.reopened);
        } catch (const Error&) {  // the file is gone
        }
    }
    return code;
}

uint64_t SiteNames::function_at(const LoadedModule& module, uint32_t address) {
    if (const std::optional<uint32_t> function = module.function_at(address))
        return module.functions[*function - module.first_function].address;
    const Code& code = code_of(module);
    if (auto part = code.parts.upper_bound(address);
        part != code.parts.begin() && address < (--part)->second.first)
        return part->second.second;
    const std::optional<binary::FrameDescription> description =
        code.index ? code.index->find(address) : std::nullopt;
    return description ? description->address : address;
}

std::vector<trace::Site> SiteNames::missing_between(const trace::Site& outer, const trace::Site* inner) {
    const LoadedModule* module = outer.module ? functions_.module(*outer.module) : nullptr;
    const LoadedModule* next =
        inner != nullptr && inner->module ? functions_.module(*inner->module) : nullptr;
    if (module == nullptr || !module->is_intact() ||
        (inner != nullptr && (next == nullptr || !next->is_intact())))
        return {};
    std::optional<uint32_t> callee = callee_of(*module, outer.address);
    if (!callee) return {};
    if (const std::optional<uint64_t> imported =
            next != nullptr ? module->import_from(*next, *callee) : std::nullopt) {
        module = next;
        callee = *imported;
    }
    auto is_in_plt = [&](uint32_t address) {
        return std::ranges::any_of(
            module->plt, [&](patch::CodeRange range) { return address - range.address < range.size; });
    };
    auto function_from = [&](uint32_t address) -> std::optional<patch::CodeRange> {
        const Code& code = code_of(*module);
        const auto found = code.index && !is_in_plt(address) ? code.index->find(address) : std::nullopt;
        if (!found || found->address != address) return std::nullopt;
        return patch::CodeRange{address, static_cast<uint32_t>(found->size)};
    };
    const uint64_t goal = next != nullptr ? function_at(*next, inner->address) : 0;
    auto arrives = [&](uint32_t address) {
        if (next != nullptr)
            return (next == module && address == goal) || module->import_from(*next, address) == goal;
        // Only a function with a hook can be the allocator's.
        const std::optional<uint32_t> function = module->function_at(address);
        return is_in_plt(address) ||
               (function && module->functions[*function - module->first_function].essential);
    };
    std::vector<trace::Site> sites;
    for (uint32_t address : find_tail_calls({*module, function_from, arrives}, *callee))
        sites.push_back({module->description.id, address});
    return sites;
}

trace::NameId SiteNames::name_of(trace::ModuleId module, uint64_t address, binary::FunctionName function) {
    const auto [known, is_new] = names_.try_emplace({module, address, function.text});
    if (!is_new) return known->second;
    return known->second = functions_.add_name({.kind = trace::Kind::kSample,
                                                .module = module,
                                                .address = address,
                                                .text = std::move(function.text),
                                                .symbol = std::move(function.symbol)});
}

void SiteNames::name(trace::Site& site, std::vector<std::string>& files) {
    const LoadedModule* module = site.module ? functions_.module(*site.module) : nullptr;
    if (module == nullptr) {
        const bool is_too_deep = !site.module && site.address == channel::CallSite::kTooDeep;
        site.frames = {{functions_.own_name({.kind = trace::Kind::kSample,
                                             .text = is_too_deep ? "(outer calls)" : "(unknown code)",
                                             .group = "unknown"})}};
        return;
    }
    const trace::ModuleId id = module->description.id;
    if (!module->is_intact()) {
        site.frames = {{name_of(id, site.address, {})}};
        return;
    }
    const uint64_t function = function_at(*module, site.address);
    site.frames = {{name_of(id, function, module->names.function_at(function))}};
    // The C library's debug information, where it is installed, would add a second to every run.
    if (is_runtime_library(module->description.name) && !module->description.not_traced.empty()) return;
    auto place_latest = [&](const binary::SourceLocation& location) {
        if (location.file.empty()) return;
        const auto [file, is_new] = files_.try_emplace(location.file, files.size());
        if (is_new) files.push_back(location.file);
        site.frames.back().file = file->second;
        site.frames.back().line = location.line;
    };
    for (const binary::InlinedCall& call : module->names.inlined_calls_at(site.address)) {
        place_latest(call.called);
        const std::string text = binary::demangle(call.symbol);
        site.frames.push_back({name_of(id, 0, {text, text != call.symbol ? call.symbol : ""})});
    }
    place_latest(module->names.line_at(site.address).value_or(binary::SourceLocation()));
}

}  // namespace luge::recorder
