#include "patch/x86_64/own_calls.h"

#include <algorithm>
#include <map>
#include <set>

#include "channel/own_call.h"
#include "patch/fragments.h"
#include "patch/x86_64/decoder.h"

namespace luge::patch {
namespace {

constexpr size_t kMostStepsBack = 4096;
constexpr uint8_t kJumpIfRcxIsZero = 0xe3;

bool survives_calls(ZydisRegister whole_register) {
    return whole_register == ZYDIS_REGISTER_RBX || whole_register == ZYDIS_REGISTER_RBP ||
           (whole_register >= ZYDIS_REGISTER_R12 && whole_register <= ZYDIS_REGISTER_R15);
}

// Follows the number of a system call backwards along every path, through moves, to its constants.
class NumberSearch {
public:
    NumberSearch(const CodeMap& map, const FunctionCode& function) : map_(map), function_(function) {
        for (uint32_t index = 0; index < function.code.size(); index++)
            if (function.code[index].is_direct_branch())
                sources_.emplace(function.destination_of(function.code[index]), index);
    }

    bool may_need_hook(uint32_t call, bool is_legacy) {
        is_legacy_ = is_legacy;
        seen_.clear();
        open_ = {{call, ZYDIS_REGISTER_RAX}};
        while (!open_.empty()) {
            const auto [index, holder] = open_.back();
            open_.pop_back();
            if (!seen_.emplace(index, holder).second) continue;
            if (seen_.size() > kMostStepsBack || has_unknown_predecessor(index)) return true;
            if (function_.code[index - 1].falls_through() && !step_back(index - 1, holder)) return true;
            for (auto [source, end] = sources_.equal_range(index); source != end; ++source)
                if (!step_back(source->second, holder)) return true;
        }
        return false;
    }

private:
    bool has_unknown_predecessor(uint32_t index) const {
        return index <= function_.entry || map_.has(function_.code[index].address, kAnyReference);
    }

    // Returns false if the instruction may leave in `holder` a number that needs the hook.
    bool step_back(uint32_t index, ZydisRegister holder) {
        const Instruction& instruction = function_.code[index];
        if (instruction.is_call() && !survives_calls(holder)) return false;
        const Details details(map_.file(), instruction.address);
        if (instruction.may_be_own_call && holder == ZYDIS_REGISTER_RAX) return false;
        if (!details.writes(holder)) {
            open_.emplace_back(index, holder);
            return true;
        }
        if (details.instruction.operand_width < 32) return false;
        if (details.is(ZYDIS_MNEMONIC_XOR)) return details.register_at(1) == holder;  // 0 needs no hook
        if (!details.is(ZYDIS_MNEMONIC_MOV) && !details.is(ZYDIS_MNEMONIC_MOVSXD)) return false;
        if (details.operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            const auto number = static_cast<uint32_t>(details.operands[1].imm.value.u);
            return !channel::is_hooked_system_call(is_legacy_ ? channel::native_number(number) : number);
        }
        open_.emplace_back(index, details.register_at(1));
        return details.register_at(1) != ZYDIS_REGISTER_NONE;
    }

    // An instruction's index, and the register that holds the number just before it runs.
    using State = std::pair<uint32_t, ZydisRegister>;

    const CodeMap& map_;
    const FunctionCode& function_;
    std::multimap<uint32_t, uint32_t> sources_;  // of branches, by their destination
    std::vector<State> open_;
    std::set<State> seen_;
    bool is_legacy_ = false;
};

// Whether any two bytes are the opcode of `syscall`, `wrfsbase` or `int $0x80`.
bool has_opcode(binary::Bytes code) {
    const std::string_view text(reinterpret_cast<const char*>(code.data()), code.size());
    for (size_t at = text.find('\x0f'); at < text.size() && at + 2 < text.size();
         at = text.find('\x0f', at + 1))
        if (code[at + 1] == 0x05 || (code[at + 1] == 0xae && code[at + 2] / 8 == 0xd0 / 8)) return true;
    return text.find("\xcd\x80") != std::string_view::npos;
}

bool has_own_call(const binary::ElfFile& file, CodeRange range) {
    binary::Bytes code = file.bytes_at(range.address);
    code = code.first(std::min<size_t>(code.size(), range.size));
    if (!has_opcode(code)) return false;
    for (uint32_t offset = 0; offset < code.size();) {
        const std::optional<Instruction> instruction = decode(code.subspan(offset), range.address + offset);
        if (instruction && instruction->may_be_own_call) return true;
        offset += instruction ? instruction->size : 1;
    }
    return false;
}

void write_hook(Assembler& assembler, uint32_t hook, bool at_exit) {
    assembler.move_stack(Assembler::kRedZone);
    assembler.push_value(channel::hook_payload(hook, at_exit));
    assembler.call_routine(static_cast<uint8_t>(channel::Probe::kHook), Assembler::kRedZone + 8);
}

void write_legacy_call(Assembler& assembler, const Instruction& instruction) {
    auto swap_rax_and_rcx = [&] { assembler.bytes({0x48, 0x91}); };
    write_hook(assembler, channel::kLegacyCallHook, false);
    assembler.jump_to_module(instruction.address);
    assembler.begin_copy_of(instruction.address);
    assembler.bytes({0xcd, 0x80});
    assembler.stand_for(instruction.end());
    swap_rax_and_rcx();
    const uint32_t if_zero = assembler.short_jump_within(kJumpIfRcxIsZero);
    swap_rax_and_rcx();
    write_hook(assembler, channel::kLegacyCallHook, true);
    assembler.jump_to_module(instruction.end());
    assembler.link_short(if_zero, assembler.here());
    swap_rax_and_rcx();
    assembler.jump_to_module(instruction.end());
}

}  // namespace

bool may_have_own_calls(const binary::ElfFile& file) {
    std::vector<binary::Symbol> symbols = file.symbols();
    for (const binary::Symbol& symbol : file.dynamic_symbols()) symbols.push_back(symbol);
    const CodeLayout layout = find_fragments(file, symbols);
    return std::ranges::any_of(layout.gaps, [&](CodeRange gap) { return has_own_call(file, gap); }) ||
           std::ranges::any_of(layout.fragments, [&](const Fragment& fragment) {
               return has_own_call(file, {fragment.address, fragment.size});
           });
}

std::vector<uint32_t> find_own_calls(const CodeMap& map, const FunctionCode& function) {
    std::vector<uint32_t> calls;
    std::optional<NumberSearch> search;
    for (uint32_t index = 0; index < function.code.size(); index++) {
        if (!function.code[index].may_be_own_call) continue;
        if (!search) search.emplace(map, function);
        const Details details(map.file(), function.code[index].address);
        if (details.is(ZYDIS_MNEMONIC_WRFSBASE) ||
            search->may_need_hook(index, details.is(ZYDIS_MNEMONIC_INT)))
            calls.push_back(index);
    }
    return calls;
}

void write_own_call(const binary::ElfFile& file, Assembler& assembler, const Instruction& instruction) {
    assembler.stand_for(instruction.address);
    const Details details(file, instruction.address);
    if (details.is(ZYDIS_MNEMONIC_INT)) return write_legacy_call(assembler, instruction);
    if (details.is(ZYDIS_MNEMONIC_WRFSBASE)) {
        assembler.move_stack(Assembler::kRedZone);
        assembler.push(ZydisRegisterGetId(details.register_at(0)));
        write_hook(assembler, channel::kThreadPointerHook, false);
        assembler.move_stack(-Assembler::kRedZone - 8);
        return assembler.jump_to_module(instruction.address);
    }
    write_hook(assembler, channel::kOwnCallHook, false);
    assembler.jump_to_module(instruction.address);
    assembler.begin_copy_of(instruction.address);
    assembler.bytes({0x0f, 0x05});
    assembler.stand_for(instruction.end());
    assembler.bytes({0x48, 0x89, 0xc1});  // mov %rax, %rcx
    const uint32_t if_zero = assembler.short_jump_within(kJumpIfRcxIsZero);
    write_hook(assembler, channel::kOwnCallHook, true);
    assembler.link_short(if_zero, assembler.here());
    assembler.jump_to_module(instruction.end());
}

}  // namespace luge::patch
