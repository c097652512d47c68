#include "recorder/kernel/sampled_file.h"

#include <elf.h>

#include <algorithm>

#include "binary/unwind_table.h"

namespace luge::recorder {

SampledFile::SampledFile(binary::ElfFile file, std::filesystem::path path)
    : file_(std::move(file)),
      path_(std::move(path)),
      is_luges_(file_.soname().starts_with("libluge.so") ||
                path_.filename().native().starts_with("libluge-")) {}

std::optional<uint64_t> SampledFile::address_of(uint64_t offset) const {
    for (const binary::Segment& segment : file_.segments()) {
        const auto start = static_cast<uint64_t>(segment.bytes.data() - file_.contents().data());
        if (offset - start < segment.bytes.size()) return segment.address + (offset - start);
    }
    return std::nullopt;
}

std::optional<uint64_t> SampledFile::offset_of_code(uint64_t offset, uint64_t distance) const {
    constexpr uint64_t kPage = 4096;
    auto offset_of = [&](const binary::Segment& segment) {
        return static_cast<uint64_t>(segment.bytes.data() - file_.contents().data());
    };
    const auto known = std::ranges::find_if(file_.segments(), [&](const binary::Segment& segment) {
        return offset >= offset_of(segment) / kPage * kPage &&
               offset < offset_of(segment) + segment.bytes.size();
    });
    if (known == file_.segments().end()) return std::nullopt;
    const uint64_t address = known->address - offset_of(*known) + offset + distance;
    for (const binary::Segment& segment : file_.segments())
        if ((segment.flags & PF_X) != 0 && address >= segment.address / kPage * kPage &&
            address < segment.address + segment.bytes.size())
            return address - segment.address + offset_of(segment);
    return std::nullopt;
}

binary::FrameRules& SampledFile::rules() { return rules_ ? *rules_ : rules_.emplace(file_); }

bool SampledFile::is_intact(trace::Nanos round) {
    if (std::exchange(checked_round_, round) != round) is_intact_ = file_.is_intact();
    return is_intact_;
}

void SampledFile::read_functions() {
    auto add = [&](uint64_t address, uint64_t size) {
        functions_.push_back({static_cast<uint32_t>(address), static_cast<uint32_t>(size)});
    };
    for (const binary::FrameDescription& description : binary::read_unwind_table(file_))
        add(description.address, description.size);
    for (const binary::Symbol& symbol : file_.symbols())
        if (symbol.is_function() && symbol.size > 0) add(symbol.address, symbol.size);
    std::ranges::sort(functions_, {},
                      [](patch::CodeRange range) { return std::pair(range.address, range.size); });
}

// The plan of a traced module has its functions already, and knows which cold parts belong to them.
uint64_t SampledFile::function_at(uint64_t address) {
    if (module_ != nullptr && module_->description.not_traced.empty()) {
        if (const std::optional<uint32_t> function = module_->function_at(address))
            return module_->functions[*function - module_->first_function].address;
        for (const patch::PlannedFunction& function : module_->functions)
            for (patch::CodeRange part : function.parts.of(module_->parts))
                if (address - part.address < part.size) return function.address;
    }
    if (functions_.empty()) read_functions();
    const auto after = std::ranges::upper_bound(functions_, address, {}, &patch::CodeRange::address);
    return after != functions_.begin() && address - after[-1].address < after[-1].size ? after[-1].address
                                                                                       : address;
}

// A function that the user has asked to trace keeps its name.
bool SampledFile::is_in_xray_runtime(uint64_t function, const binary::FunctionNames& symbols) {
    if (!is_part_of_xray(symbols.symbol_at(function))) return false;
    if (!has_xray_) has_xray_ = std::ranges::count(file_.symbols(), "__xray_init", &binary::Symbol::name) > 0;
    const std::optional<uint32_t> id = module_ != nullptr && module_->description.not_traced.empty()
                                           ? module_->function_at(function)
                                           : std::nullopt;
    return *has_xray_ && !(id && module_->are_chosen[*id - module_->first_function]);
}

trace::NameId SampledFile::name_for(binary::FunctionName function, uint64_t address,
                                    FunctionTable& functions) {
    const auto [known, is_new] = names_.try_emplace({address, function.text});
    if (!is_new) return known->second;
    return known->second = functions.add_name({.kind = trace::Kind::kSample,
                                               .module = module_id_,
                                               .address = address,
                                               .text = std::move(function.text),
                                               .symbol = std::move(function.symbol)});
}

std::span<const trace::NameId> SampledFile::names_at(uint64_t address, bool with_inlined,
                                                     ModuleCatalog& modules, FunctionTable& functions) {
    const auto [known, is_new] = names_by_address_.try_emplace(address);
    if (!is_new || std::ranges::any_of(file_.sections(), [&](const binary::Section& section) {
            return address - section.address < section.bytes.size() && section.is_plt();
        }))
        return known->second;
    if (!module_id_) module_id_ = modules.add_sampled(file_, path_);
    if (module_ == nullptr) module_ = functions.module(*module_id_);
    const binary::FunctionNames& symbols =
        module_ != nullptr && module_->is_intact() ? module_->names : symbols_;
    const uint64_t function = function_at(address);
    if (is_in_xray_runtime(function, symbols)) {
        xray_name_ = name_for({.text = "(XRay's runtime)"}, 0, functions);
        return known->second = {*xray_name_};
    }
    known->second.push_back(name_for(symbols.function_at(function), function, functions));
    if (!with_inlined) return known->second;
    for (const std::string& symbol : symbols.inlined_at(address)) {
        const std::string text = binary::demangle(symbol);
        known->second.push_back(name_for({text, text != symbol ? symbol : ""}, 0, functions));
    }
    return known->second;
}

}  // namespace luge::recorder
