// One sweep over all the code. Unlike the planner, it bounds a jump table by its bounds check and the next
// address that any code computes, and does not care what the entries before that look like.
#include "patch/verifier/original_code.h"

#include <algorithm>
#include <cstring>

#include "patch/verifier/disassembly.h"

namespace luge::verifier {
namespace {

using Way = Target::Way;

Kind kind_of(const ZydisDecodedInstruction& info) {
    bool direct = info.raw.imm[0].is_relative;
    switch (info.mnemonic) {
        case ZYDIS_MNEMONIC_NOP:
            return Kind::kNop;
        case ZYDIS_MNEMONIC_INT3:
            return Kind::kBreakpoint;
        case ZYDIS_MNEMONIC_HLT:
        case ZYDIS_MNEMONIC_UD0:
        case ZYDIS_MNEMONIC_UD1:
        case ZYDIS_MNEMONIC_UD2:
            return Kind::kTrap;
        case ZYDIS_MNEMONIC_ENDBR64:
            return Kind::kMarker;
        case ZYDIS_MNEMONIC_SYSCALL:
            return Kind::kSystemCall;
        case ZYDIS_MNEMONIC_RET:
            return Kind::kReturn;
        case ZYDIS_MNEMONIC_CALL:
            return Kind::kCall;
        case ZYDIS_MNEMONIC_JMP:
            return direct ? Kind::kJump : Kind::kIndirectJump;
        default:
            return direct ? Kind::kConditional : Kind::kPlain;
    }
}

// The index register of the first load from a table within a few instructions.
ZydisRegister next_index(const ElfReader& file, uint64_t address) try {
    for (int looked = 0; looked < 3; looked++) {
        const Decoded instruction(file.bytes_at(address), address);
        if (const auto* memory = instruction.memory_at(1); memory && memory->scale == 4) return memory->index;
        address = instruction.end();
    }
    return ZYDIS_REGISTER_NONE;
} catch (const Fault&) {
    return ZYDIS_REGISTER_NONE;  // data in the code
}

}  // namespace

OriginalCode::OriginalCode(const std::filesystem::path& path, const patch::Plan& plan) : file_(path) {
    std::vector<const ElfReader::Section*> code;
    for (const ElfReader::Section& section : file_.sections()) {
        if (!section.is_code()) continue;
        code.push_back(&section);
        code_start_ = std::min(code_start_, section.header.sh_addr);
        code_end_ = std::max(code_end_, section.header.sh_addr + section.header.sh_size);
    }
    std::ranges::sort(code, {}, [](const ElfReader::Section* section) { return section->header.sh_addr; });

    ElfReader::UnwindFacts facts = file_.read_unwind_facts();
    for (const patch::PlannedFunction& function : plan.functions)
        facts.boundaries.insert(facts.boundaries.end(), {function.address, function.address + function.size});
    std::ranges::sort(facts.boundaries);
    for (const ElfReader::Section* section : code) sweep(*section, facts.boundaries);

    for (const auto& list : {facts.landing_pads, file_.function_symbols(), file_.relocated_pointers()})
        for (uint64_t address : list) add_target(address, 0, Way::kCertain);
    read_tables();
    if (file_.has_fixed_place()) read_constants();
    std::ranges::sort(targets_, {}, &Target::address);
}

void OriginalCode::add_target(uint64_t address, uint32_t source, Way way) {
    if (address >= code_start_ && address < code_end_)
        targets_.push_back({static_cast<uint32_t>(address), source, way});
}

void OriginalCode::sweep(const ElfReader::Section& section, const std::vector<uint64_t>& boundaries) {
    uint64_t start = section.header.sh_addr;
    uint64_t end = start + section.bytes().size();
    auto boundary = boundaries.begin();
    for (uint64_t address = start; address < end;) {
        while (boundary != boundaries.end() && *boundary <= address) ++boundary;
        uint64_t limit = boundary == boundaries.end() ? end : std::min(end, *boundary);
        ZydisDecodedInstruction info;
        if (limit - address > 8 && std::memcmp(&section.bytes()[address - start], "\xeb\x06v2", 4) == 0) {
            steps_.push_back({static_cast<uint32_t>(address), 0, 8, Kind::kMarker});
            address += 8;
        } else if (ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
                       &decoder(), nullptr, &section.bytes()[address - start], limit - address, &info))) {
            note(info, address);
            address += info.length;
        } else {
            address++;
        }
    }
}

void OriginalCode::note(const ZydisDecodedInstruction& info, uint32_t address) {
    Step step{address, 0, info.length, kind_of(info)};
    if (info.raw.imm[0].is_relative) {
        step.destination = step.end() + info.raw.imm[0].value.s;
        add_target(step.destination, address, step.kind == Kind::kCall ? Way::kCertain : Way::kBranch);
    } else if (info.mnemonic == ZYDIS_MNEMONIC_LEA && (info.attributes & ZYDIS_ATTRIB_IS_RELATIVE)) {
        uint32_t computed = step.end() + info.raw.disp.value;
        add_target(computed, address, Way::kCertain);
        if (computed < code_start_ || computed >= code_end_)
            data_addresses_.push_back({computed, address, Way::kTable});
        if (const std::optional<uint64_t> last = checked_index(step))
            least_table_sizes_[address] = 4 * (*last + 1);
    } else if (file_.has_fixed_place() && info.raw.imm[0].size >= 32) {
        add_target(info.raw.imm[0].value.u, address, Way::kConstant);
    }
    steps_.push_back(step);
}

// The N of `cmp $N, %index; ja`, if those are the latest two steps and a load by that index follows. A
// compiler may also check a value from which it has shifted the index.
std::optional<uint64_t> OriginalCode::checked_index(const Step& table_address) const {
    if (steps_.size() < 2 || steps_.back().kind != Kind::kConditional) return std::nullopt;
    auto decode = [&](const Step& step) { return Decoded(file_.bytes_at(step.address), step.address); };
    const Step& before = steps_[steps_.size() - 2];
    if (before.kind != Kind::kPlain || !decode(steps_.back()).is(ZYDIS_MNEMONIC_JNBE)) return std::nullopt;
    const Decoded comparison = decode(before);
    if (!comparison.is(ZYDIS_MNEMONIC_CMP)) return std::nullopt;
    const ZydisRegister index = widest(comparison.register_at(0));
    if (index == ZYDIS_REGISTER_NONE || index != next_index(file_, table_address.end())) return std::nullopt;
    return comparison.info.raw.imm[0].value.u;
}

void OriginalCode::read_tables() {
    std::ranges::sort(data_addresses_, {}, &Target::address);
    for (const Target& table : data_addresses_) {
        auto next = std::ranges::upper_bound(data_addresses_, table.address, {}, &Target::address);
        // One that falls within an entry or the checked bounds starts nothing: code indexes a later array
        // from there.
        const uint64_t least_size = least_table_sizes_[table.source];
        while (next != data_addresses_.end() &&
               ((next->address - table.address) % 4 != 0 || next->address - table.address < least_size))
            ++next;
        Bytes entries = file_.bytes_at(table.address);
        if (next != data_addresses_.end())
            entries = entries.first(std::min<size_t>(entries.size(), next->address - table.address));
        for (size_t offset = 0; offset + 4 <= entries.size(); offset += 4) {
            uint64_t address = table.address + int64_t{value_at<int32_t>(entries, offset)};
            if (address < code_start_ || address > code_end_) break;
            add_target(address, table.source, Way::kTable);
        }
    }
}

void OriginalCode::read_constants() {
    for (const ElfReader::Section& section : file_.sections()) {
        if ((section.header.sh_flags & SHF_ALLOC) == 0 || section.is_code()) continue;
        for (size_t offset = -section.header.sh_addr % 8; offset + 8 <= section.bytes().size(); offset += 8)
            add_target(value_at<uint64_t>(section.bytes(), offset), 0, Way::kConstant);
    }
}

const Step* OriginalCode::step_over(uint64_t address) const {
    auto found = std::ranges::upper_bound(steps_, address, {}, &Step::end);
    return found != steps_.end() && found->address <= address ? &*found : nullptr;
}

const Step* OriginalCode::step_at(uint64_t address) const {
    const Step* step = step_over(address);
    return step && step->address == address ? step : nullptr;
}

std::span<const Step> OriginalCode::steps_in(patch::CodeRange range) const {
    return {std::ranges::lower_bound(steps_, range.address, {}, &Step::address),
            std::ranges::lower_bound(steps_, range.address + range.size, {}, &Step::address)};
}

std::span<const Target> OriginalCode::targets_in(patch::CodeRange range) const {
    return {std::ranges::lower_bound(targets_, range.address, {}, &Target::address),
            std::ranges::lower_bound(targets_, range.address + range.size, {}, &Target::address)};
}

}  // namespace luge::verifier
