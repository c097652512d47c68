// Every traced process has a copy of the debugger file, and unwind rules for each stub would make it large.
// So one rule covers all stubs: a DWARF expression that searches a table of landmarks. It makes a stub look
// as if the instruction that it stands for had called it, and is exact wherever a stub can fault or call a
// routine.
#include "patch/x86_64/debugger_file.h"

#include <dwarf.h>
#include <elf.h>

#include <algorithm>
#include <cstring>

#include "channel/debugger_file.h"
#include "patch/x86_64/jumps.h"

namespace luge::patch {
namespace {

using channel::UnwindRow;

// A compact UnwindRow, which holds from its offset up to that of the next landmark.
struct [[gnu::packed]] Landmark {
    uint32_t stub_offset;
    uint32_t address;  // from the module's lowest
    uint8_t words;     // the depth that the instruction does not imply, plus kWordsBias
    uint8_t is_run;    // of copies, in which the address advances with the offset
};

constexpr int kWord = 8;
constexpr int kWordsBias = 32;
constexpr uint8_t kPushValue = 0x68;
constexpr uint8_t kPushRax = 0x50;
constexpr uint8_t kPushRcx = 0x51;
constexpr uint16_t kCallRoutine = 0x15ff;
constexpr uint32_t kRoutineCallSize = 6;
constexpr uint8_t kRedZone = 128;
constexpr uint8_t kProbeDepth = kRedZone + kWord;
constexpr uint8_t kAddressColumn = 16;
constexpr uint8_t kLowAddressOffset = channel::kRoutines * kWord;

bool calls_routine(const uint8_t* code) { return (code[0] | code[1] << 8) == kCallRoutine; }

// The depth of the stack that a probe has at this kind of instruction. Nearly every such instruction in a
// stub is a probe's, so the rule assumes that depth, and a probe needs no landmarks of its own.
int implied_depth(const uint8_t* code) {
    if (calls_routine(code)) return kProbeDepth;
    return code[0] == kPushValue || code[0] == kPushRcx ? kRedZone : 0;
}

// The commonest instructions that cannot fault.
bool is_harmless(const uint8_t* code) {
    if ((code[0] & 0xf0) == 0x40) code++;  // REX
    const uint8_t opcode = code[0];
    const bool is_jump =
        opcode == kJumpOpcode || opcode == kShortJumpOpcode || (opcode == 0x0f && (code[1] & 0xf0) == 0x80);
    const bool is_pop = (opcode & 0xf8) == 0x58;
    const bool loads_constant = (opcode & 0xf8) == 0xb8 || opcode == 0x8d;
    const bool moves_or_computes = (opcode < 0x40 && opcode % 8 < 4) || (opcode >= 0x80 && opcode <= 0x8b);
    return is_jump || is_pop || loads_constant || opcode == 0x90 || (moves_or_computes && code[1] >= 0xc0);
}

bool may_stop_at(const UnwindRow& row, const uint8_t* code) {
    if (calls_routine(code - kRoutineCallSize)) return true;
    if (row.stack_depth == 0) return !is_harmless(code);
    const bool is_indirect = code[(code[0] & 0xf0) == 0x40 ? 1 : 0] == 0xff;
    return is_indirect || code[0] == kPushValue || code[0] == kPushRax || code[0] == kPushRcx;
}

std::vector<Landmark> find_landmarks(const Plan& plan, uint32_t low_address) {
    std::vector<Landmark> landmarks{{}};
    auto cover = [&](const UnwindRow& row, uint32_t offset) {
        const int depth = row.stack_depth - implied_depth(&plan.stubs[offset]);
        const Landmark wanted{offset, row.address - low_address,
                              static_cast<uint8_t>(depth / kWord + kWordsBias),
                              static_cast<uint8_t>(row.is_copy)};
        const Landmark& last = landmarks.back();
        if (wanted.words != last.words ||
            wanted.address != last.address + last.is_run * (offset - last.stub_offset))
            landmarks.push_back(wanted);
    };
    const std::vector<UnwindRow>& rows = plan.unwind_rows;
    for (size_t index = 0; index < rows.size(); index++) {
        const UnwindRow& row = rows[index];
        if (may_stop_at(row, &plan.stubs[row.stub_offset])) cover(row, row.stub_offset);
        if (index + 1 == rows.size() || rows[index + 1].stack_depth != row.stack_depth + kWord) continue;
        // A push ends its row.
        const uint32_t last = rows[index + 1].stub_offset - 1;
        if (row.is_copy == 0 && (plan.stubs[last] == kPushRax || plan.stubs[last] == kPushRcx))
            cover(row, last);
    }
    return landmarks;
}

class FileWriter {
public:
    FileWriter(uint32_t code_size, uint32_t landmark_count)
        : code_size_(code_size), landmark_count_(landmark_count) {}

    std::vector<uint8_t> write(channel::DebuggerFile& file) {
        enum : uint16_t { kText = 1, kFrames, kSymbols, kNames, kSections };
        static constexpr char kAllNames[] = "\0.text\0.eh_frame\0.symtab\0.strtab\0luge_stub";
        auto name = [](std::string_view wanted) {
            return static_cast<uint32_t>(std::string_view(kAllNames, sizeof kAllNames).find(wanted));
        };
        Elf64_Shdr sections[kSections] = {{},
                                          {.sh_name = name(".text"),
                                           .sh_type = SHT_NOBITS,
                                           .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                                           .sh_size = code_size_},
                                          {.sh_name = name(".eh_frame"), .sh_type = SHT_PROGBITS},
                                          {.sh_name = name(".symtab"),
                                           .sh_type = SHT_SYMTAB,
                                           .sh_link = kNames,
                                           .sh_info = 1,
                                           .sh_entsize = sizeof(Elf64_Sym)},
                                          {.sh_name = name(".strtab"), .sh_type = SHT_STRTAB}};
        auto fill = [&](Elf64_Shdr& section, auto write_contents) {
            section.sh_offset = bytes_.size();
            write_contents();
            section.sh_size = bytes_.size() - section.sh_offset;
        };

        put(Elf64_Ehdr{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                       .e_type = ET_REL,
                       .e_machine = EM_X86_64,
                       .e_version = EV_CURRENT,
                       .e_shoff = sizeof(Elf64_Ehdr),
                       .e_ehsize = sizeof(Elf64_Ehdr),
                       .e_shentsize = sizeof(Elf64_Shdr),
                       .e_shnum = kSections,
                       .e_shstrndx = kNames});
        const size_t section_table = put(sections);
        fields_.push_back(section_table + kText * sizeof(Elf64_Shdr) + offsetof(Elf64_Shdr, sh_addr));
        fill(sections[kSymbols], [&] {
            put(Elf64_Sym{});
            put(Elf64_Sym{.st_name = name("luge_stub"),
                          .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                          .st_shndx = kText,
                          .st_size = code_size_});
        });
        fill(sections[kFrames], [&] { write_frames(); });
        fill(sections[kNames], [&] { put(kAllNames); });
        std::memcpy(&bytes_[section_table], sections, sizeof sections);

        file.size = bytes_.size();
        std::ranges::copy(fields_, file.address_fields);
        return std::move(bytes_);
    }

private:
    template <typename T>
    size_t put(const T& value) {
        bytes_.resize(bytes_.size() + sizeof value);
        std::memcpy(&bytes_[bytes_.size() - sizeof value], &value, sizeof value);
        return bytes_.size() - sizeof value;
    }

    void ops(std::initializer_list<uint8_t> list) {
        for (uint8_t byte : list) bytes_.push_back(byte);
    }

    void constant(uint32_t value) {
        ops({DW_OP_const4u});
        put(value);
    }

    template <typename Write>
    void record(Write write_contents) {
        const size_t start = put(uint32_t{});
        write_contents();
        bytes_.resize((bytes_.size() + kWord - 1) / kWord * kWord, DW_CFA_nop);
        const uint32_t length = bytes_.size() - start - sizeof length;
        std::memcpy(&bytes_[start], &length, sizeof length);
    }

    // Writes a DWARF expression, after its length as a ULEB128 of two bytes.
    void expression(void (FileWriter::*write_rest)()) {
        const size_t start = put(uint16_t{});
        find_landmark();
        (this->*write_rest)();
        const size_t length = bytes_.size() - start - 2;
        bytes_[start] = length | 0x80;
        bytes_[start + 1] = length >> 7;
    }

    void write_frames() {
        const size_t common = bytes_.size();
        record([&] {
            put(uint32_t{});
            // Version, augmentation, code and data alignment, the return address, the encoding of addresses.
            ops({1, 'z', 'R', 0, 1, 0x78, kAddressColumn, 1, DW_EH_PE_textrel | DW_EH_PE_udata4});
        });
        record([&] {
            put(static_cast<uint32_t>(bytes_.size() - common));
            put(uint32_t{});
            put(code_size_);
            ops({0, DW_CFA_def_cfa_expression});
            expression(&FileWriter::compute_stack_pointer);
            ops({DW_CFA_val_expression, kAddressColumn});
            expression(&FileWriter::compute_return_address);
        });
        put(uint32_t{});
    }

    // Leaves on the DWARF stack the stubs' address, the thread's offset in them and the address of its
    // landmark. The binary search is unrolled.
    void find_landmark() {
        ops({DW_OP_const8u});
        fields_.push_back(put(uint64_t{}));
        ops({DW_OP_breg16, 0, DW_OP_over, DW_OP_minus, DW_OP_over});
        constant(code_size_);
        ops({DW_OP_plus});
        for (uint32_t left = landmark_count_; left > 1; left -= left / 2) {
            constant(left / 2 * sizeof(Landmark));
            ops({DW_OP_over, DW_OP_over, DW_OP_plus, DW_OP_deref_size, 4, DW_OP_pick, 3, DW_OP_le, DW_OP_mul,
                 DW_OP_plus});
        }
    }

    // Adds `depth` if the instruction starts with the `size` bytes of `start`.
    void add_if_code_is(uint16_t start, uint8_t size, uint8_t depth) {
        ops({DW_OP_breg16, 0, DW_OP_deref_size, size});
        constant(start);
        ops({DW_OP_eq, DW_OP_const1u, depth, DW_OP_mul, DW_OP_plus});
    }

    void compute_stack_pointer() {
        ops({DW_OP_plus_uconst, offsetof(Landmark, words), DW_OP_deref_size, 1, DW_OP_const1u, kWordsBias,
             DW_OP_minus, DW_OP_lit8, DW_OP_mul, DW_OP_breg7, 0, DW_OP_plus});
        add_if_code_is(kPushValue, 1, kRedZone);
        add_if_code_is(kPushRcx, 1, kRedZone);
        add_if_code_is(kCallRoutine, 2, kProbeDepth);
        // After a routine's call, that routine is still running if its return address is just off the stack.
        const std::initializer_list<uint8_t> if_running = {
            DW_OP_breg7, 0x78,          DW_OP_deref, DW_OP_breg16, 0,
            DW_OP_eq,    DW_OP_const1u, kProbeDepth, DW_OP_mul,    DW_OP_plus};
        ops({DW_OP_breg16, 0x80 - kRoutineCallSize, DW_OP_deref_size, 2});
        constant(kCallRoutine);
        ops({DW_OP_ne, DW_OP_bra});
        put(static_cast<uint16_t>(if_running.size()));
        ops(if_running);
    }

    // One past the instruction's address, since a debugger looks at the byte before a return address.
    void compute_return_address() {
        ops({DW_OP_swap, DW_OP_over, DW_OP_deref_size, 4, DW_OP_minus});
        ops({DW_OP_over, DW_OP_plus_uconst, offsetof(Landmark, is_run), DW_OP_deref_size, 1, DW_OP_mul});
        ops({DW_OP_swap, DW_OP_plus_uconst, offsetof(Landmark, address), DW_OP_deref_size, 4, DW_OP_plus});
        ops({DW_OP_swap, DW_OP_plus_uconst, kLowAddressOffset, DW_OP_deref, DW_OP_plus, DW_OP_plus_uconst,
             1});
    }

    uint32_t code_size_;
    uint32_t landmark_count_;
    std::vector<uint8_t> bytes_;
    std::vector<uint16_t> fields_;
};

}  // namespace

void append_debugger_file(Plan& plan, uint32_t low_address) {
    channel::DebuggerFile file{.code_size = static_cast<uint32_t>(plan.stubs.size())};
    if (!plan.unwind_rows.empty()) {
        // The last row may have no code, and instructions are read whole.
        plan.stubs.resize(file.code_size += kCacheLine, 0xcc);
        const std::vector<Landmark> landmarks = find_landmarks(plan, low_address);
        const std::vector<uint8_t> bytes = FileWriter(file.code_size, landmarks.size()).write(file);
        file.offset = file.code_size + landmarks.size() * sizeof(Landmark);
        plan.stubs.resize(file.offset + bytes.size());
        std::memcpy(&plan.stubs[file.code_size], landmarks.data(), file.offset - file.code_size);
        std::ranges::copy(bytes, &plan.stubs[file.offset]);
    }
    std::memcpy(&plan.stubs[channel::kDebuggerFileOffset], &file, sizeof file);
}

}  // namespace luge::patch
