#include "recorder/kernel/sampled_file.h"

#include <algorithm>

#include "binary/unwind_table.h"

namespace luge::recorder {

SampledFile::SampledFile(binary::ElfFile file, std::string name)
    : file_(std::move(file)), name_(std::move(name)), is_runtime_(file_.soname().starts_with("libluge.so")) {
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

void SampledFile::set_module(const trace::Module& module) {
    module_ = module.id;
    name_ = module.name;
    names_by_address_.clear();
    names_.clear();
}

std::optional<uint64_t> SampledFile::address_of(uint64_t offset) const {
    for (const binary::Segment& segment : file_.segments()) {
        const auto start = static_cast<uint64_t>(segment.bytes.data() - file_.contents().data());
        if (offset - start < segment.bytes.size()) return segment.address + (offset - start);
    }
    return std::nullopt;
}

uint64_t SampledFile::function_at(uint64_t address) const {
    const auto after = std::ranges::upper_bound(functions_, address, {}, &patch::CodeRange::address);
    return after != functions_.begin() && address - after[-1].address < after[-1].size ? after[-1].address
                                                                                       : address;
}

trace::NameId SampledFile::name_for(std::string_view symbol, uint64_t address, FunctionTable& functions) {
    const auto [known, is_new] = names_.try_emplace({address, std::string(symbol)});
    if (!is_new) return known->second;
    trace::Name name{.kind = trace::Kind::kSample, .module = module_, .text = binary::demangle(symbol)};
    if (name.text != symbol) name.symbol = symbol;
    if (module_) {
        name.address = address;
    } else {
        name.group = name_;
        if (symbol.empty()) name.text = fmt::format("{}+{:#x}", name_, address);
    }
    return known->second = functions.add_name(std::move(name));
}

std::span<const trace::NameId> SampledFile::names_at(uint64_t address, FunctionTable& functions) {
    const auto [known, is_new] = names_by_address_.try_emplace(address);
    if (is_new) {
        const uint64_t function = function_at(address);
        known->second.push_back(name_for(symbols_.symbol_at(function), function, functions));
        for (const std::string& symbol : symbols_.inlined_at(address))
            known->second.push_back(name_for(symbol, 0, functions));
    }
    return known->second;
}

}  // namespace luge::recorder
