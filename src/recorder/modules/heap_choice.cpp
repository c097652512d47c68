#include "recorder/modules/heap_choice.h"

#include <elf.h>

#include <array>
#include <map>

#include "channel/heap_helpers.h"
#include "recorder/modules/hook_choice.h"
#include "support/name_pattern.h"

namespace luge::recorder {
namespace {

using channel::HeapHook;
using channel::HeapRole;
using Functions = std::map<std::string_view, uint32_t, std::less<>>;

constexpr uint8_t kNone = HeapHook::kNone;

struct Family {
    HeapHook hook;
    std::vector<const char*> names;
};

constexpr HeapHook allocates(uint8_t size, uint8_t count = kNone) {
    return {HeapRole::kAllocates, size, count};
}
constexpr HeapHook resizes(uint8_t block, uint8_t size, uint8_t count = kNone) {
    return {HeapRole::kAllocates, size, count, block};
}
constexpr HeapHook kReleases{.role = HeapRole::kReleases, .block = 0};

// Of glibc, jemalloc, tcmalloc and mimalloc, each under any of kPrefixes.
constexpr std::array kPrefixes = {"", "__libc_", "je_", "_rjem_", "tc_", "mi_"};
const std::vector<Family>& standard_families() {
    static const std::vector<Family> kFamilies = {
        {allocates(0), {"malloc", "valloc", "pvalloc", "mallocx"}},
        {allocates(1), {"memalign", "aligned_alloc"}},
        {allocates(1, 0), {"calloc"}},
        {resizes(0, 1), {"realloc", "rallocx"}},
        {resizes(0, 2, 1), {"reallocarray"}},
        {{HeapRole::kReplaces, 1, kNone, 0}, {"reallocf"}},
        {{HeapRole::kAllocatesInto, 2}, {"posix_memalign"}},
        {{HeapRole::kCopiesText}, {"strdup", "strndup"}},
        {kReleases, {"free", "cfree", "free_sized", "free_aligned_sized", "dallocx", "sdallocx"}},
    };
    return kFamilies;
}

// Globs, for a module that has an allocator.
const std::vector<Family>& further_families() {
    static const std::vector<Family> kFamilies = {
        {allocates(0),
         {"_Zn[wa]m", "_Zn[wa]mRKSt9nothrow_t", "_Zn[wa]mSt11align_val_t*", "tc_new", "tc_new_[an]*",
          "tc_newarray*", "tc_malloc_skip_new_handler", "mi_[mz]alloc_small", "mi_zalloc",
          "mi_[mz]alloc_aligned*", "mi_new", "mi_new_nothrow", "mi_new_aligned*"}},
        {allocates(1), {"mi_heap_[mz]alloc", "mi_heap_[mz]alloc_[as]*", "mi_heap_alloc_new"}},
        {allocates(1, 0), {"mi_mallocn", "mi_new_n", "mi_calloc_aligned*"}},
        {allocates(2, 1), {"mi_heap_calloc*", "mi_heap_mallocn", "mi_heap_alloc_new_n"}},
        {resizes(0, 1), {"mi_rezalloc*", "mi_realloc_aligned*", "mi_new_realloc"}},
        {resizes(0, 2, 1), {"mi_reallocn", "mi_recalloc*", "mi_new_reallocn"}},
        {resizes(1, 2), {"mi_heap_realloc", "mi_heap_realloc_aligned*", "mi_heap_rezalloc*"}},
        {resizes(1, 3, 2), {"mi_heap_reallocn", "mi_heap_recalloc*"}},
        {{HeapRole::kCopiesText}, {"mi_heap_strdup", "mi_heap_strndup"}},
        {kReleases,
         {"_Zd[la]Pv", "_Zd[la]Pvm", "_Zd[la]Pv*St11align_val_t*", "_Zd[la]PvRKSt9nothrow_t", "tc_delete*",
          "mi_free_size*", "mi_free_aligned"}},
    };
    return kFamilies;
}

constexpr std::array<std::pair<const char*, HeapRole>, 7> kMappingFunctions = {{
    {"mmap", HeapRole::kMaps},
    {"mmap64", HeapRole::kMaps},
    {"munmap", HeapRole::kUnmaps},
    {"mremap", HeapRole::kRemaps},
    {"mprotect", HeapRole::kProtects},
    {"sbrk", HeapRole::kMovesBreak},
    {"brk", HeapRole::kSetsBreak},
}};

// Of jemalloc, tcmalloc and mimalloc, which also call them as they start, and from threads of their own.
constexpr std::array kSuppliers = {"je_pages_map",       "je_pages_commit",
                                   "je_pages_decommit",  "je_extent_alloc_dss",
                                   "_rjem_je_pages_map", "_Z20TCMalloc_SystemAllocmPmm",
                                   "_mi_prim_alloc",     "_mi_prim_commit"};

// All that such a library maps is for its blocks. Any other may have `malloc` among much else.
bool is_only_an_allocator(std::string_view soname) {
    return soname.find("malloc") != std::string_view::npos || soname.find("san.so") != std::string_view::npos;
}

class Chooser {
public:
    explicit Chooser(const binary::ElfFile& file) : symbols_(file.symbols()) {
        symbols_.insert(symbols_.end(), file.dynamic_symbols().begin(), file.dynamic_symbols().end());
        // The parts and the clones of a function have other parameters than it has.
        std::erase_if(symbols_, [](const binary::Symbol& symbol) {
            return !symbol.defined || symbol.type != STT_FUNC ||
                   (!symbol.name.starts_with("_ZN") && symbol.name.find('.') != std::string_view::npos) ||
                   symbol.name.find(".cold") != std::string_view::npos ||
                   symbol.name.find(".part.") != std::string_view::npos ||
                   symbol.name.find(".isra.") != std::string_view::npos ||
                   symbol.name.find(".constprop.") != std::string_view::npos;
        });
        for (const binary::Symbol& symbol : symbols_) {
            // A static function is free to have such a name, unless the linker has merely hidden it.
            if (symbol.name.size() <= kLongestName &&
                (symbol.binding != STB_LOCAL || symbol.name.find('_') != std::string_view::npos))
                by_name_.emplace(symbol.name, symbol.address);
        }
    }

    bool has(const std::string& name) const { return by_name_.contains(name); }

    void add_named(const std::string& name, HeapHook hook) {
        if (const auto found = by_name_.find(name); found != by_name_.end()) add(name, found->second, hook);
    }

    void add_matching(const std::string& glob, HeapHook hook) {
        const std::string start = glob.substr(0, glob.find_first_of("*["));
        for (auto next = by_name_.lower_bound(start);
             next != by_name_.end() && next->first.starts_with(start); ++next)
            if (glob_matches(glob, next->first)) add(next->first, next->second, hook);
    }

    // A global allocator other than the default one need not lead to `malloc`.
    void add_rusts() {
        auto named = [&](std::string_view end) {
            return std::ranges::find_if(
                symbols_, [&](const binary::Symbol& symbol) { return symbol.name.ends_with(end); });
        };
        if (named("__rdl_alloc") != symbols_.end()) return;
        for (const auto& [name, hook] : {std::pair("__rust_alloc", allocates(0)),
                                         {"__rust_alloc_zeroed", allocates(0)},
                                         {"__rust_realloc", resizes(0, 3)},
                                         {"__rust_dealloc", kReleases}})
            if (const auto found = named(name); found != symbols_.end()) add(name, found->address, hook);
    }

    void add_own(std::span<const AllocatorSpec> specs, ModuleChoice& choice) {
        for (const binary::Symbol& symbol : specs.empty() ? std::span<binary::Symbol>() : symbols_) {
            const std::string name = binary::demangle(symbol.name);
            for (const AllocatorSpec& spec : specs) {
                if (any_matches("--allocator", {spec.text}, choice,
                                [&](auto&) { return name_matches(spec.glob, name, symbol.name); }))
                    add(name, symbol.address, spec.hook);
            }
        }
    }

    std::vector<patch::Hook> hooks;

private:
    static constexpr size_t kLongestName = 48;

    void add(std::string_view name, uint32_t address, HeapHook hook) {
        if (std::ranges::count(hooks, address, &patch::Hook::address) == 0)
            hooks.push_back({std::string(name), hook.id(), true, false, address});
    }

    std::vector<binary::Symbol> symbols_;
    Functions by_name_;
};

// Its other functions, such as strdup, lead to these. The busiest get filters while sampling.
void add_c_librarys(Chooser& chooser, bool is_sampling) {
    for (auto [name, hook] : {std::pair("malloc", allocates(0)),
                              {"calloc", allocates(1, 0)},
                              {"realloc", resizes(0, 1)},
                              {"free", kReleases}}) {
        hook.is_filtered = is_sampling;
        chooser.add_named(name, hook);
    }
    for (const Family& family : standard_families()) {
        for (const std::string_view name : family.names)
            if (!name.starts_with("str") && name != "reallocarray")
                chooser.add_named(std::string(name), family.hook);
    }
}

}  // namespace

std::vector<patch::Hook> heap_hooks(const HeapOptions& options, const binary::ElfFile& file,
                                    ModuleChoice& choice) {
    if (glob_matches(kLoader, file.soname())) return {};
    Chooser chooser(file);
    bool has_allocator = false;
    if (glob_matches(kLibc, file.soname())) {
        add_c_librarys(chooser, options.interval != 0);
        has_allocator = true;
    } else {
        for (const std::string prefix : kPrefixes) {
            auto has_any = [&](std::initializer_list<const char*> names) {
                return std::ranges::any_of(names,
                                           [&](const char* name) { return chooser.has(prefix + name); });
            };
            if (!has_any({"malloc", "mallocx", "malloc_aligned"}) || !has_any({"free", "sdallocx"})) continue;
            // Other libraries use these two prefixes too.
            if ((prefix == "tc_" && !has_any({"malloc_size"})) ||
                (prefix == "mi_" && !has_any({"is_in_heap_region", "process_init"})))
                continue;
            has_allocator = true;
            for (const Family& family : standard_families())
                for (const char* name : family.names) chooser.add_named(prefix + name, family.hook);
        }
        for (const Family& family : has_allocator ? further_families() : std::vector<Family>())
            for (const char* glob : family.names) chooser.add_matching(glob, family.hook);
        chooser.add_rusts();
    }
    if (has_allocator)
        for (const auto& [name, role] : kMappingFunctions) chooser.add_named(name, {role});
    choice.is_allocator =
        has_allocator && (glob_matches(kLibc, file.soname()) || is_only_an_allocator(file.soname()));
    if (has_allocator && !choice.is_allocator)
        for (const char* name : kSuppliers) chooser.add_named(name, channel::kSuppliesAllocator);
    for (const char* name : {"_ZSt15get_new_handlerv", "_ZSt15set_new_handlerPFvvE"})
        chooser.add_named(name, channel::kGivesNewHandler);
    chooser.add_own(options.allocators, choice);
    return std::move(chooser.hooks);
}

}  // namespace luge::recorder
