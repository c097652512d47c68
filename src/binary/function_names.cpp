// Merges the symbol tables of a module and picks one name for each function.
#include "binary/function_names.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <tuple>

#include "binary/debug_files.h"
#include "binary/debug_info.h"

namespace luge::binary {
namespace {

// Sorts first the alias that a programmer would know: `malloc` rather than `__libc_malloc`.
auto alias_rank(const Symbol& symbol) {
    return std::tuple(symbol.address, symbol.type == STT_GNU_IFUNC, symbol.binding == STB_LOCAL,
                      symbol.name.find_first_not_of('_'), symbol.binding == STB_WEAK, symbol.name.size(),
                      symbol.name);
}

}  // namespace

class FunctionNames::Sources {
public:
    explicit Sources(const ElfFile& file) : file_(&file) {}
    Sources(std::filesystem::path path, std::string build_id)
        : path_(std::move(path)), build_id_(std::move(build_id)) {}

    std::string_view symbol_at(uint64_t address) {
        std::call_once(symbols_read_, [&] { read_symbols(); });
        auto found = std::ranges::lower_bound(symbols_, address, {}, &Symbol::address);
        return found != symbols_.end() && found->address == address ? found->name : std::string_view();
    }

    const Symbol* variable_at(uint64_t address) {
        std::call_once(symbols_read_, [&] { read_symbols(); });
        auto after = std::ranges::upper_bound(variables_, address, {}, &Symbol::address);
        if (after == variables_.begin()) return nullptr;
        const Symbol& best = *std::ranges::lower_bound(variables_, after[-1].address, {}, &Symbol::address);
        return address - best.address < best.size ? &best : nullptr;
    }

    // Gives an empty result if there is no DWARF.
    template <typename Result>
    Result ask_dwarf(auto question) {
        std::call_once(dwarf_opened_, [&] { open_dwarf(); });
        if (!dwarf_) return {};
        std::lock_guard lock(dwarf_mutex_);
        return question(*dwarf_);
    }

private:
    void open_files() {
        std::call_once(files_opened_, [&] {
            if (!file_ && !build_id_.empty()) {
                reopened_ = try_to_open(path_);
                if (reopened_ && reopened_->build_id() == build_id_) file_ = &*reopened_;
            }
            if (!file_)
                debug_file_ = find_debug_file(path_, build_id_);
            else if (!DebugInfo::present_in(*file_))
                debug_file_ = find_debug_file(*file_);
        });
    }

    void read_symbols() {
        open_files();
        if (file_) {
            add(file_->symbols());
            add(file_->dynamic_symbols());
            mini_debug_info_ = read_mini_debug_info(*file_);
        }
        if (mini_debug_info_) add(mini_debug_info_->symbols());
        if (debug_file_) add(debug_file_->symbols());
        for (std::vector<Symbol>* table : {&symbols_, &variables_}) {
            std::ranges::sort(*table, [](const Symbol& one, const Symbol& other) {
                return one.address != other.address ? one.address < other.address
                                                    : alias_rank(one) < alias_rank(other);
            });
        }
    }

    void add(const std::vector<Symbol>& table) {
        for (Symbol symbol : table) {
            symbol.name = symbol.name.substr(0, symbol.name.find('@'));  // the version
            // Assembly often leaves its functions without a type.
            bool untyped = symbol.defined && symbol.type == STT_NOTYPE && symbol.binding != STB_LOCAL;
            if ((symbol.is_function() || untyped) && !symbol.name.empty()) symbols_.push_back(symbol);
            if (symbol.defined && symbol.type == STT_OBJECT && symbol.size > 0) variables_.push_back(symbol);
        }
    }

    void open_dwarf() {
        open_files();
        if (file_ && DebugInfo::present_in(*file_))
            dwarf_.emplace(*file_);
        else if (debug_file_ && DebugInfo::present_in(*debug_file_))
            dwarf_.emplace(*debug_file_);
    }

    const ElfFile* file_ = nullptr;
    std::filesystem::path path_;
    std::string build_id_;

    std::once_flag files_opened_;
    std::optional<ElfFile> reopened_;
    std::optional<ElfFile> debug_file_;

    std::once_flag symbols_read_;
    std::optional<ElfFile> mini_debug_info_;
    // Functions and variables, each by address and with the best alias first.
    std::vector<Symbol> symbols_;
    std::vector<Symbol> variables_;

    std::once_flag dwarf_opened_;
    std::mutex dwarf_mutex_;
    std::optional<DebugInfo> dwarf_;
};

FunctionNames::FunctionNames(const ElfFile& file) : sources_(std::make_unique<Sources>(file)) {}
FunctionNames::FunctionNames(std::filesystem::path path, std::string build_id)
    : sources_(std::make_unique<Sources>(std::move(path), std::move(build_id))) {}
FunctionNames::FunctionNames(FunctionNames&&) noexcept = default;
FunctionNames& FunctionNames::operator=(FunctionNames&&) noexcept = default;
FunctionNames::~FunctionNames() = default;

std::string_view FunctionNames::symbol_at(uint64_t address) const { return sources_->symbol_at(address); }

std::optional<SourceLocation> FunctionNames::source_at(uint64_t address) const {
    return sources_->ask_dwarf<std::optional<SourceLocation>>(
        [&](DebugInfo& dwarf) { return function_location(dwarf, address); });
}

std::optional<SourceLocation> FunctionNames::line_at(uint64_t address) const {
    return sources_->ask_dwarf<std::optional<SourceLocation>>(
        [&](DebugInfo& dwarf) { return instruction_location(dwarf, address); });
}

std::optional<Prototype> FunctionNames::prototype_at(uint64_t address) const {
    const std::string_view symbol = symbol_at(address);
    const bool is_clone = std::ranges::any_of(
        std::array{".isra.", ".constprop.", ".part."},
        [&](const char* suffix) { return symbol.find(suffix) != std::string_view::npos; });
    return sources_->ask_dwarf<std::optional<Prototype>>(
        [&](DebugInfo& dwarf) { return binary::prototype_at(dwarf, address, is_clone); });
}

std::vector<std::string> FunctionNames::inlined_at(uint64_t address) const {
    return sources_->ask_dwarf<std::vector<std::string>>(
        [&](DebugInfo& dwarf) { return inlined_functions(dwarf, address); });
}

std::string FunctionNames::variable_at(uint64_t address) const {
    const Symbol* variable = sources_->variable_at(address);
    if (variable == nullptr) return {};
    const uint64_t offset = address - variable->address;
    return demangle(variable->name) + (offset > 0 ? fmt::format("+{:#x}", offset) : "");
}

}  // namespace luge::binary
