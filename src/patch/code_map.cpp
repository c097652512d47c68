// Collects every address at which control can enter the code. A target too many only costs room for a probe,
// and one too few breaks the program, so whatever looks like a reference counts as one.
#include "patch/code_map.h"

#include <elf.h>

#include <algorithm>

#include "binary/byte_reader.h"
#include "binary/exception_table.h"
#include "binary/sled_map.h"
#include "patch/fragments.h"
#include "patch/x86_64/decoder.h"
#include "patch/x86_64/jump_tables.h"
#include "patch/x86_64/sleds.h"
#include "support/parallel.h"

namespace luge::patch {
namespace {

bool is_frameless(const binary::FrameRow& row) {
    return row.base == kStackPointerColumn && row.offset == kEntryFrameSize;
}

// Without unwind rules, any instruction may be frameless.
void apply_unwind_rules(Fragment& fragment) {
    std::vector<binary::FrameRow> rows = {{fragment.address, kStackPointerColumn, kEntryFrameSize}};
    if (fragment.unwind.size != 0 && !binary::read_frame_rows(fragment.unwind, rows))
        fragment.flaw = SkipReason::kDamagedTables;
    fragment.starts_like_function = is_frameless(rows.front()) && !fragment.unwind.signal_frame &&
                                    std::ranges::none_of(rows, &binary::FrameRow::outermost);
    size_t row = 0;
    for (Instruction& instruction : fragment.instructions) {
        while (row + 1 < rows.size() && rows[row + 1].address <= instruction.address) row++;
        instruction.frameless = is_frameless(rows[row]);
    }
}

void find_landing_pads(const CodeMap& map, Fragment& fragment) {
    uint64_t table = fragment.unwind.exception_table;
    if (table == 0) return;
    auto pads = binary::read_landing_pads(map.file().bytes_at(table), table, fragment.address, fragment.size);
    if (!pads) {
        fragment.flaw = SkipReason::kDamagedTables;
        return;
    }
    for (uint64_t pad : *pads) {
        if (map.has(pad, kInstruction))
            fragment.indirect_targets.push_back(pad);
        else if (fragment.contains(pad) && fragment.flaw == SkipReason::kNone)
            fragment.flaw = SkipReason::kDamagedTables;
    }
}

// The size of the code up to the first `ret` or `jmp`, if it loads the stack pointer or makes a system call
// on the way. Otherwise 0.
uint32_t size_of_essential_run(binary::Bytes code, uint32_t address) {
    constexpr uint32_t kLongestRun = 512;
    bool is_essential = false;
    for (uint32_t size = 0; size < kLongestRun;) {
        std::optional<Instruction> instruction = decode(code.subspan(size), address + size);
        if (!instruction) break;
        size += instruction->size;
        is_essential = is_essential || instruction->loads_stack_pointer || instruction->may_be_own_call;
        if (!instruction->falls_through()) return is_essential ? size : 0;
    }
    return 0;
}

}  // namespace

CodeMap::CodeMap(const binary::ElfFile& file) : file_(file) {
    std::vector<binary::Symbol> symbols = file.symbols();
    for (const binary::Symbol& symbol : file.dynamic_symbols()) symbols.push_back(symbol);
    CodeLayout layout = find_fragments(file, symbols);
    if (layout.code.empty()) return;
    plt_ = std::move(layout.plt);
    fragments_ = std::move(layout.fragments);
    index_fragments();
    base_ = layout.code.front().address;
    size_ = layout.code.back().address + layout.code.back().size - base_;
    marks_.reset(static_cast<uint8_t*>(std::calloc(size_ + 1, 1)));
    if (!marks_) throw std::bad_alloc();

    parallel_for(fragments_.size(), [&](size_t index, unsigned) { decode_fragment(fragments_[index]); });
    parallel_for(fragments_.size(), [&](size_t index, unsigned) {
        find_landing_pads(*this, fragments_[index]);
        find_jump_tables(*this, fragments_[index]);
    });

    for (const Fragment& fragment : fragments_) mark_references_of(fragment);
    for (CodeRange gap : layout.gaps) mark_gap_references(gap);
    mark_data_references();
    mark_sleds();
    for (const binary::Symbol& symbol : symbols) {
        if (!symbol.defined) continue;
        uint32_t index = fragment_at(symbol.address);
        if (index != kNowhere && fragments_[index].name == Fragment::Name::kColdPart) continue;
        if (symbol.is_function() || (symbol.type == STT_NOTYPE && symbol.binding != STB_LOCAL))
            mark(symbol.address, kCalled);
        else if (symbol.type == STT_OBJECT)
            mark(symbol.address, kAccessed);
    }
    infer_fragments(layout.gaps);
}

uint32_t CodeMap::fragment_at(uint64_t address) const {
    auto after = static_cast<uint32_t>(std::ranges::upper_bound(starts_, address) - starts_.begin());
    return after != 0 && fragments_[after - 1].contains(address) ? after - 1 : kNowhere;
}

bool CodeMap::in_plt(uint32_t address) const {
    return std::ranges::any_of(plt_, [&](CodeRange range) { return address - range.address < range.size; });
}

// Goes on after bytes that are no instruction, for the sake of the references beyond them.
void CodeMap::decode_fragment(Fragment& fragment) {
    binary::Bytes code = file_.bytes_at(fragment.address);
    code = code.first(std::min<size_t>(code.size(), fragment.size));
    std::vector<uint32_t>* constants = file_.is_position_independent() ? nullptr : &fragment.constants;
    thread_local std::vector<Instruction> decoded;
    decoded.clear();
    for (uint32_t offset = 0; offset < code.size();) {
        if (auto instruction = decode(code.subspan(offset), fragment.address + offset, constants)) {
            mark(instruction->address, kInstruction);
            fragment.may_have_own_calls |= instruction->may_be_own_call;
            decoded.push_back(*instruction);
            offset += instruction->size;
        } else {
            fragment.flaw = SkipReason::kUndecodable;
            offset++;
        }
    }
    if (!decoded.empty()) decoded.back().last = true;
    fragment.instructions = decoded;
    std::erase_if(fragment.constants, [&](uint32_t constant) { return !covers(constant); });
    apply_unwind_rules(fragment);
}

// Most direct branches are left for later, when it is known which fragments belong together.
void CodeMap::mark_references_of(const Fragment& fragment) {
    for (uint32_t constant : fragment.constants) mark(constant, kGuessed);
    for (uint32_t target : fragment.indirect_targets) mark(target, kEntered);
    for (const Instruction& instruction : fragment.instructions) {
        bool leaves_known_code = instruction.flow == Flow::kJump && !fragment.contains(instruction.target) &&
                                 !has(instruction.target, kInstruction) &&
                                 fragment_at(instruction.target) == kNowhere;
        if (instruction.flow == Flow::kCall || leaves_known_code) mark(instruction.target, kCalled);
        // Code that only asks where it is does not use itself as data.
        if (instruction.reference == Reference::kAddress && !instruction.takes_own_address())
            mark(instruction.target, instruction.target == instruction.end() ? kEntered : kPointedAt);
        if (instruction.reference == Reference::kMemory) mark(instruction.target, kAccessed);
        if (instruction.last && instruction.flow == Flow::kNext) mark(instruction.end(), kEntered);
    }
}

// A switch between fibers, or a wrapper of system calls, is often assembly with neither an unwind entry nor a
// symbol size. It needs its probes all the same, so a called, straight run of such code becomes a fragment.
void CodeMap::infer_fragments(const std::vector<CodeRange>& gaps) {
    size_t known = fragments_.size();
    for (CodeRange gap : gaps) {
        uint32_t gap_end = gap.address + gap.size;
        for (uint32_t address = gap.address; address < gap_end; address++) {
            if (!has(address, kCalled)) continue;
            uint32_t size = size_of_essential_run(file_.bytes_at(address).first(gap_end - address), address);
            if (size == 0) continue;
            fragments_.push_back({.address = address, .size = size, .gap_end = gap_end, .inferred = true});
            decode_fragment(fragments_.back());
            mark_references_of(fragments_.back());
            address += size - 1;
        }
    }
    if (fragments_.size() == known) return;
    std::ranges::sort(fragments_, {}, &Fragment::address);
    for (size_t index = 1; index < fragments_.size(); index++) {
        Fragment& before = fragments_[index - 1];
        if (before.gap_end <= fragments_[index].address) continue;
        before.gap_end = fragments_[index].address;
        before.slack = 0;
    }
    index_fragments();
}

void CodeMap::index_fragments() {
    starts_.clear();
    for (const Fragment& fragment : fragments_) starts_.push_back(fragment.address);
}

// A gap holds padding, data, or code that nothing describes. Such code may branch anywhere, so each address
// that the gap's bytes seem to refer to counts as a target.
void CodeMap::mark_gap_references(CodeRange gap) {
    binary::Bytes code = file_.bytes_at(gap.address).first(gap.size);
    std::vector<uint32_t> constants;
    for (uint32_t offset = 0; offset < code.size();) {
        auto instruction = decode(code.subspan(offset), gap.address + offset, &constants);
        offset += instruction ? instruction->size : 1;
        if (instruction && instruction->target != 0) mark(instruction->target, kEntered);
    }
    if (file_.is_position_independent()) return;
    for (uint32_t constant : constants) mark(constant, kGuessed);
}

void CodeMap::mark_data_references() {
    mark(file_.entry_point(), kEntered);
    mark(file_.dynamic_value(DT_INIT), kCalled);
    mark(file_.dynamic_value(DT_FINI), kCalled);
    std::vector<binary::Symbol> symbols = file_.dynamic_symbols();
    for (const binary::Relocation& relocation : file_.relocations()) {
        if (relocation.type == R_X86_64_RELATIVE || relocation.type == R_X86_64_IRELATIVE)
            mark(relocation.addend, kPointedAt);
        else if (relocation.type == R_X86_64_64 && relocation.symbol < symbols.size() &&
                 symbols[relocation.symbol].defined)
            mark(symbols[relocation.symbol].address + relocation.addend, kPointedAt);
    }
    if (file_.is_position_independent()) return;

    // A restartable sequence must not move, since the kernel compares the program counter with its bounds.
    if (const binary::Section* sequences = file_.find_section("__rseq_cs"))
        for (uint64_t offset = 0; offset < sequences->bytes.size(); offset += 8)
            mark(binary::load<uint64_t>(sequences->bytes, offset), kPointedAt);

    // A position-dependent program has no relocations to tell its pointers from its other data.
    for (const binary::Segment& segment : file_.segments()) {
        for (uint64_t offset = -segment.address % 8; offset + 8 <= segment.bytes.size(); offset += 8)
            if (!covers(segment.address + offset) || fragment_at(segment.address + offset) == kNowhere)
                mark(binary::load<uint64_t>(segment.bytes, offset), kGuessed);
    }
}

void CodeMap::mark_sleds() {
    for (const binary::Sled& sled : binary::read_sled_map(file_)) {
        mark(sled.address, kEntered);
        for (uint32_t offset = 0; offset < sled_size(sled.kind); offset++) mark(sled.address + offset, kSled);
        if (!sled.is_event()) continue;
        // The body of an event sled runs if XRay's runtime turns the sled on, so it must stay where it is.
        mark(sled.address + kSledHeadSize, kEntered);
        uint32_t index = fragment_at(sled.address);
        if (index == kNowhere) continue;
        std::vector<Instruction>& code = fragments_[index].instructions;
        for (auto at = std::ranges::lower_bound(code, sled.address, {}, &Instruction::address);
             at != code.end() && at->address < sled.address + sled_size(sled.kind); ++at)
            at->pinned = true;
    }
}

}  // namespace luge::patch
