// Tables for all stubs would be larger than the stubs and need relocating, and are hardly ever read. So a
// table is written on demand, for the single address asked for. It describes the stub as a signal frame that
// interrupted the original instruction, from where the module's own tables take over.
#include "runtime/x86_64/unwind_info.h"

#include <dlfcn.h>

#include "runtime/bytes.h"
#include "runtime/loader.h"
#include "runtime/module_list.h"
#include "runtime/stubs.h"

namespace luge::runtime {
namespace {

enum : uint8_t {
    kDefineCfaExpression = 0x0f,
    kValueExpression = 0x16,
    kConstant64 = 0x0e,
    kPlus = 0x22,
    kPushStackPointer = 0x77,  // DW_OP_breg7
    kStackPointerColumn = 7,
    kReturnAddressColumn = 16,
};

struct [[gnu::packed]] StackExpression {
    uint8_t start[4] = {12, kPushStackPointer, 0, kConstant64};  // the first byte is the length of the rest
    int64_t offset;
    uint8_t add = kPlus;
};

// An .eh_frame_hdr without a search table, then an .eh_frame with one CIE and one FDE.
struct [[gnu::packed]] alignas(8) UnwindTable {
    uint8_t header[4] = {1, 0x00, 0xff, 0xff};  // version, an absolute pointer, no count, no table
    const void* frames;

    uint32_t cie_length = 12;
    uint32_t cie_id = 0;
    // Version, a signal frame, code and data alignment, the return address column, no augmentation data.
    uint8_t cie[8] = {1, 'z', 'S', 0, 1, 0x78, kReturnAddressColumn, 0};

    uint32_t fde_length = 64;
    uint32_t cie_distance = 20;
    uint64_t first_address;
    uint64_t address_count = 1;
    uint8_t cfa_rule[2] = {0, kDefineCfaExpression};  // after the length of the augmentation data
    StackExpression cfa;
    uint8_t stack_rule[2] = {kValueExpression, kStackPointerColumn};
    StackExpression stack;
    uint8_t return_rule[4] = {kValueExpression, kReturnAddressColumn, 9, kConstant64};
    uint64_t original_address;
    uint8_t padding[2] = {};

    uint32_t end = 0;
};
static_assert(offsetof(UnwindTable, end) - offsetof(UnwindTable, cie_distance) == 64);

// An unwinder is done with a table within a microsecond, so they are reused in turn.
constexpr uint32_t kTables = 1024;
alignas(UnwindTable) uint8_t table_memory[kTables][sizeof(UnwindTable)];
std::atomic<uint32_t> tables_written;

int (*real_find_object)(void*, dl_find_object*);

UnwindTable* write_table(uintptr_t address, uintptr_t original_address, int32_t stack_depth) {
    static constexpr UnwindTable kBlank{};
    auto* table = reinterpret_cast<UnwindTable*>(table_memory[tables_written.fetch_add(1) % kTables]);
    copy_bytes(table, &kBlank, sizeof kBlank);
    table->frames = reinterpret_cast<uint8_t*>(table) + offsetof(UnwindTable, cie_length);
    table->first_address = address;
    // libgcc tells frames apart by their CFA, and aborts if this one looks like the one that catches.
    table->cfa.offset = stack_depth + 4;
    table->stack.offset = stack_depth;
    table->original_address = original_address;
    return table;
}

int find_stub(uintptr_t address, dl_find_object& result) {
    for (const Module& module : modules()) {
        uint8_t* stubs = module.stubs.load();
        uintptr_t offset = address - reinterpret_cast<uintptr_t>(stubs);
        if (stubs == nullptr || offset >= module.stubs_size) continue;
        const channel::UnwindRow* row = module.image->view(module.image->unwind_rows)
                                            .at_or_before(&channel::UnwindRow::stub_offset, offset);
        if (row == nullptr ||
            real_find_object(reinterpret_cast<void*>(module.bias + row->address), &result) != 0)
            break;
        result.dlfo_map_start = stubs;
        result.dlfo_map_end = stubs + module.stubs_size;
        result.dlfo_eh_frame = write_table(address, module.bias + row->address, row->stack_depth);
        return 0;
    }
    return -1;
}

void redirect_island(uintptr_t address, dl_find_object& result) {
    for (const Module& module : modules()) {
        if (module.stubs.load() == nullptr || module.dynamic != result.dlfo_link_map->l_ld) continue;
        if (const uintptr_t origin = address_after_restoring(module, address); origin != address)
            result.dlfo_eh_frame = write_table(address, origin, 0);
        return;
    }
}

int find_object(void* address, dl_find_object* result) {
    if (real_find_object == nullptr) return -1;
    if (real_find_object(address, result) != 0)
        return find_stub(reinterpret_cast<uintptr_t>(address), *result);
    redirect_island(reinterpret_cast<uintptr_t>(address), *result);
    return 0;
}

}  // namespace

void before_find_object(SavedRegisters& registers) {
    if (!is_runtime_code(registers.return_address())) registers.go_to(find_object);
}

void start_unwind_info() {
    real_find_object = reinterpret_cast<decltype(real_find_object)>(next_definition("_dl_find_object"));
}

}  // namespace luge::runtime

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] int _dl_find_object(void* address,
                                                              dl_find_object* result) noexcept {
    return luge::runtime::find_object(address, result);
}
