#include "runtime/loader.h"

#include <asm/hwcap2.h>

#include "runtime/bytes.h"
#include "runtime/system.h"

// A function of the loader that nothing interposes. The loader's variables cannot be linked to: a program may
// hold copies of them, which are still empty when the runtime boots.
extern "C" void _dl_mcount();  // NOLINT(bugprone-reserved-identifier)

extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];  // NOLINT(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("hidden")]] const char luge_detour[], luge_detour_end[];

namespace luge::runtime {

Loader loader;

namespace {

uintptr_t auxiliary_value(const uintptr_t* stack, uintptr_t key) {
    const uintptr_t* entry = stack + stack[0] + 2;
    while (*entry != 0) entry++;
    while (*entry == 0) entry++;  // `unsetenv` leaves more than one null
    while (entry[0] != AT_NULL && entry[0] != key) entry += 2;
    return entry[0] == key ? entry[1] : 0;
}

}  // namespace

void* find_symbol(uintptr_t bias, const Elf64_Dyn* dynamic, const char* name, unsigned type) {
    auto table = [&](Elf64_Sxword tag) -> uintptr_t {
        for (const Elf64_Dyn* entry = dynamic; entry->d_tag != DT_NULL; entry++) {
            // The loader adds the bias in place, unless the section is read-only.
            if (entry->d_tag == tag) return entry->d_un.d_ptr + (entry->d_un.d_ptr < bias ? bias : 0);
        }
        return 0;
    };
    const auto* hashes = reinterpret_cast<const uint32_t*>(table(DT_GNU_HASH));
    const auto* symbols = reinterpret_cast<const Elf64_Sym*>(table(DT_SYMTAB));
    const auto* names = reinterpret_cast<const char*>(table(DT_STRTAB));
    if (hashes == nullptr || symbols == nullptr || names == nullptr || hashes[0] == 0) return nullptr;

    uint32_t hash = 5381;
    for (const char* c = name; *c != 0; c++) hash = hash * 33 + static_cast<uint8_t>(*c);
    const uint32_t* buckets = hashes + 4 + size_t{hashes[2]} * 2;
    const uint32_t* chain = buckets + hashes[0];
    for (uint32_t index = buckets[hash % hashes[0]]; index != 0; index++) {
        const char* rest = after_prefix(names + symbols[index].st_name, name);
        if (rest != nullptr && *rest == 0 && symbols[index].st_shndx != SHN_UNDEF &&
            (type == STT_NOTYPE || ELF64_ST_TYPE(symbols[index].st_info) == type))
            return reinterpret_cast<void*>(bias + symbols[index].st_value);
        if ((chain[index - hashes[1]] & 1) != 0) break;
    }
    return nullptr;
}

bool find_loader() {
    uintptr_t base = reinterpret_cast<uintptr_t>(&_dl_mcount) & ~(kPageSize - 1);
    while (!equal_bytes(reinterpret_cast<void*>(base), ELFMAG, SELFMAG)) base -= kPageSize;
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(base);
    const auto* segment = reinterpret_cast<const Elf64_Phdr*>(base + header->e_phoff);
    while (segment->p_type != PT_DYNAMIC) segment++;
    auto find = [&](const char* name) {
        return find_symbol(base, reinterpret_cast<const Elf64_Dyn*>(base + segment->p_vaddr), name);
    };

    auto* stack = static_cast<uintptr_t**>(find("__libc_stack_end"));
    auto* rseq_offset = static_cast<const intptr_t*>(find("__rseq_offset"));
    auto* rseq_size = static_cast<const unsigned*>(find("__rseq_size"));
    loader.debug = static_cast<const r_debug_extended*>(find("_r_debug"));
    if (stack == nullptr || loader.debug == nullptr) return false;
    loader.initial_stack = *stack;
    loader.program_path = reinterpret_cast<const char*>(auxiliary_value(*stack, AT_EXECFN));
    loader.has_fsgsbase = (auxiliary_value(*stack, AT_HWCAP2) & HWCAP2_FSGSBASE) != 0;
    for (const link_map* module = loader.debug->base.r_map; module != nullptr; module = module->l_next)
        if (is_runtime(*module)) loader.library_path = module->l_name;
    loader.has_rseq = rseq_offset != nullptr && rseq_size != nullptr && *rseq_size != 0;
    if (loader.has_rseq) loader.rseq_offset = *rseq_offset;
    return true;
}

bool is_runtime(const link_map& module) { return module.l_ld == _DYNAMIC; }

bool is_runtime_code(uintptr_t address) {
    // A thread in the detour is still in the program's own system call.
    if (address >= reinterpret_cast<uintptr_t>(luge_detour) &&
        address < reinterpret_cast<uintptr_t>(luge_detour_end))
        return false;
    return address >= reinterpret_cast<uintptr_t>(__ehdr_start) &&
           address < reinterpret_cast<uintptr_t>(_DYNAMIC);
}

const link_map* find_c_library() {
    const link_map* module = loader.debug != nullptr ? loader.debug->base.r_map : nullptr;
    while (module != nullptr && (module->l_ld == nullptr || find_symbol(module->l_addr, module->l_ld,
                                                                        "gnu_get_libc_version") == nullptr))
        module = module->l_next;
    return module;
}

void* definition_in_c_library(const char* symbol) {
    const link_map* library = find_c_library();
    return library != nullptr ? find_symbol(library->l_addr, library->l_ld, symbol) : nullptr;
}

// If a program has opened the runtime with dlopen, the usual definition comes before it.
void* next_definition(const char* symbol) {
    void* earlier = nullptr;
    bool past_runtime = false;
    for (const link_map* module = loader.debug->base.r_map; module != nullptr; module = module->l_next) {
        if (is_runtime(*module)) {
            past_runtime = true;
        } else if (void* found = module->l_ld != nullptr ? find_symbol(module->l_addr, module->l_ld, symbol)
                                                         : nullptr) {
            if (past_runtime) return found;
            earlier = found;
        }
    }
    return earlier;
}

}  // namespace luge::runtime
