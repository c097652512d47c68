// Compilers hoist a table's address and its bounds check far from the jump, or leave the check out. So tables
// are found without following the code: every address that a fragment computes is tried as one, and a table
// goes on for as long as its entries lead to instructions.
#include "patch/x86_64/jump_tables.h"

#include <algorithm>

#include "binary/byte_reader.h"
#include "patch/x86_64/decoder.h"

namespace luge::patch {
namespace {

constexpr size_t kLookBack = 24;

// The entry of a case that cannot happen may point at the end of a fragment, or at the padding there.
bool is_plausible_target(const CodeMap& map, uint64_t target) {
    return map.has(target, kInstruction) || (map.covers(target - 1) && map.fragment_at(target) == kNowhere);
}

// The entries have 32 bits, or 64 in the large code model.
template <typename Entry>
void try_relative_table(const CodeMap& map, Fragment& fragment, uint32_t table) {
    bool leads_inside = false;
    for (binary::ByteReader entries(map.file().bytes_at(table), table);;) {
        uint64_t target = table + int64_t{entries.read<Entry>()};
        if (!entries.ok() || target == table || !is_plausible_target(map, target)) break;
        if (target != fragment.address && fragment.contains(target)) leads_inside = true;
        if (fragment.indirect_targets.empty() || fragment.indirect_targets.back() != target)
            fragment.indirect_targets.push_back(target);
    }
    if (leads_inside) fragment.jump_tables.push_back(table);
}

// Tables of pointers follow each other without a seam, so this stops at the first entry for another function.
// It need not find every target: only position-dependent programs have such tables, and CodeMap marks all
// pointers in their data anyway.
void try_absolute_table(const CodeMap& map, Fragment& fragment, uint32_t table) {
    constexpr size_t kMostEntries = 256;
    binary::ByteReader entries(map.file().bytes_at(table), table);
    bool leads_inside = false;
    for (size_t count = 0; count < kMostEntries; count++) {
        auto target = entries.read<uint64_t>();
        if (!entries.ok() || !is_plausible_target(map, target)) break;
        if (target != fragment.address && fragment.contains(target)) {
            leads_inside = true;
        } else if (uint32_t index = map.fragment_at(target); index != kNowhere && target != fragment.end()) {
            const Fragment& other = map.fragments()[index];
            if (other.described_after != fragment.address || other.address > fragment.address) break;
            fragment.indirect_targets.push_back(target);  // perhaps its cold part
        }
    }
    if (leads_inside) fragment.jump_tables.push_back(table);
}

// The large code model adds one wide constant to its own address to get the GOT's, and another to that.
std::vector<uint32_t> tables_beyond_got(const binary::ElfFile& file, std::span<const Instruction> code) {
    constexpr uint8_t kSizeOfWideMove = 10;
    const auto own = std::ranges::find_if(code, &Instruction::takes_own_address);
    std::optional<uint64_t> got;
    std::vector<uint32_t> tables;
    for (const Instruction& instruction : std::span(own, code.end())) {
        if (instruction.size != kSizeOfWideMove || instruction.flow != Flow::kNext) continue;
        const auto constant = binary::load<uint64_t>(file.bytes_at(instruction.address), 2);
        if (got && *got + constant <= UINT32_MAX) tables.push_back(*got + constant);
        if (!got) got = own->address + constant;
    }
    return tables;
}

// The index of the last instruction before `from`, in its block, that writes a register.
std::optional<size_t> find_write(const binary::ElfFile& file, std::span<const Instruction> code, size_t from,
                                 ZydisRegister target) {
    for (size_t index = from; index > 0 && from - index < kLookBack;) {
        if (code[index].branched_to || code[index].anchored || !code[index - 1].falls_through()) break;
        if (Details(file, code[--index].address).writes(target)) return index;
    }
    return std::nullopt;
}

bool is_sum(const Details& write) {
    return write.is(ZYDIS_MNEMONIC_ADD) || write.is(ZYDIS_MNEMONIC_SUB) ||
           (write.is(ZYDIS_MNEMONIC_LEA) && write.memory_at(1)->base != ZYDIS_REGISTER_RIP);
}

// Whether `entry` was loaded as `movslq (base,index,4), entry`.
bool is_table_entry(const binary::ElfFile& file, std::span<const Instruction> code, size_t before,
                    ZydisRegister entry, ZydisRegister base) {
    std::optional<size_t> write = find_write(file, code, before, entry);
    if (!write) return false;
    Details load(file, code[*write].address);
    const ZydisDecodedOperandMem* memory = load.memory_at(1);
    return load.is(ZYDIS_MNEMONIC_MOVSXD) && memory && memory->base == base && memory->scale == 4 &&
           memory->disp.value == 0 && base != entry;
}

}  // namespace

void find_jump_tables(const CodeMap& map, Fragment& fragment) {
    std::vector<std::pair<uint32_t, bool>> candidates;
    for (const Instruction& instruction : fragment.instructions) {
        if (instruction.reference == Reference::kAddress && !instruction.takes_own_address() &&
            (!map.has(instruction.target, kInstruction) || fragment.contains(instruction.target)))
            candidates.emplace_back(instruction.target, true);
        else if (instruction.reference == Reference::kTable && !map.file().is_position_independent())
            candidates.emplace_back(instruction.target, false);
    }
    for (uint32_t table : tables_beyond_got(map.file(), fragment.instructions))
        if (!map.has(table, kInstruction)) candidates.emplace_back(table, true);
    std::ranges::sort(candidates);
    candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
    for (auto [table, relative] : candidates) {
        (relative ? try_relative_table<int32_t> : try_absolute_table)(map, fragment, table);
        if (relative) try_relative_table<int64_t>(map, fragment, table);
    }
    if (std::ranges::any_of(fragment.jump_tables, [&](uint32_t table) { return fragment.contains(table); }))
        fragment.flaw = SkipReason::kDataInCode;
}

JumpSource find_jump_source(const binary::ElfFile& file, std::span<const Instruction> code, size_t jump,
                            std::span<const uint32_t> tables) {
    auto loaded_by = [&](const Instruction& load) {
        bool known = load.reference == Reference::kTable && std::ranges::count(tables, load.target) != 0;
        return known ? JumpSource::kTable : JumpSource::kPointer;
    };
    ZydisRegister source = Details(file, code[jump].address).register_at(0);
    if (source == ZYDIS_REGISTER_NONE) return loaded_by(code[jump]);

    for (std::optional<size_t> at = jump; (at = find_write(file, code, *at, source));) {
        Details write(file, code[*at].address);
        ZydisRegister other = write.register_at(1);
        if (write.is(ZYDIS_MNEMONIC_MOV) && other != ZYDIS_REGISTER_NONE) {
            source = other;
        } else if (write.is(ZYDIS_MNEMONIC_MOV) || write.is(ZYDIS_MNEMONIC_POP) ||
                   code[*at].reference == Reference::kAddress) {
            return loaded_by(code[*at]);
        } else if (write.is(ZYDIS_MNEMONIC_ADD) && !tables.empty() &&
                   (is_table_entry(file, code, *at, source, other) ||
                    is_table_entry(file, code, *at, other, source))) {
            return JumpSource::kTable;
        } else {
            return is_sum(write) ? JumpSource::kSum : JumpSource::kUnknown;
        }
    }
    return JumpSource::kUnknown;
}

bool is_summed_before(const binary::ElfFile& file, std::span<const Instruction> code, size_t point,
                      size_t jump) {
    ZydisRegister source = Details(file, code[jump].address).register_at(0);
    for (size_t index = point; index > 0 && point - index < kLookBack && code[index - 1].falls_through();) {
        Details write(file, code[--index].address);
        if (write.writes(source)) return is_sum(write);
    }
    return false;
}

bool follows_epilogue(const binary::ElfFile& file, std::span<const Instruction> code, size_t jump) {
    if (jump == 0 || !code[jump - 1].falls_through()) return false;
    Details before(file, code[jump - 1].address);
    return before.is(ZYDIS_MNEMONIC_POP) || before.is(ZYDIS_MNEMONIC_LEAVE) ||
           (before.is(ZYDIS_MNEMONIC_ADD) && before.register_at(0) == ZYDIS_REGISTER_RSP);
}

}  // namespace luge::patch
