// Merges the symbol tables of a module and picks one name for each function.
#include "binary/function_names.h"

#include <dwarf.h>
#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <tuple>

#include "binary/compiler.h"
#include "binary/debug_files.h"
#include "binary/debug_servers.h"
#include "binary/dwarf_types.h"

namespace luge::binary {
namespace {

// Sorts first the alias that a programmer would know: `malloc` rather than `__libc_malloc`.
auto alias_rank(const Symbol& symbol) {
    return std::tuple(symbol.address, symbol.type == STT_GNU_IFUNC, symbol.binding == STB_LOCAL,
                      symbol.name.find_first_not_of('_'), symbol.binding == STB_WEAK, symbol.name.size(),
                      symbol.name);
}

// Such as `malloc` and `__libc_malloc`, or two variants of one constructor.
bool are_one_function(std::string_view one, std::string_view other) {
    if (one.size() > other.size()) std::swap(one, other);
    one.remove_prefix(std::min(one.find_first_not_of('_'), one.size()));
    return other == one || (other.starts_with(one) && other[one.size()] == '.') ||
           (other.starts_with('_') && other.find(one) != std::string_view::npos);
}

// Such as `inner.0`.
bool is_numbered(std::string_view symbol) {
    const size_t dot = symbol.find('.');
    return dot != std::string_view::npos && dot == symbol.find_last_not_of("0123456789");
}

// With the procedures and the module that contain it, as in `solver::relax::inner`.
std::string fortran_name_of(Dwarf_Die procedure) {
    Dwarf_Die declared = origin_of(procedure);
    Dwarf_Die* found = nullptr;
    const int count = dwarf_getscopes_die(&declared, &found);
    const std::unique_ptr<Dwarf_Die, decltype(&std::free)> scopes(found, &std::free);
    std::string name(name_of(procedure));
    for (int index = 1; index < count && !name.empty(); index++) {
        if (tag_of(found[index]) == DW_TAG_subprogram || tag_of(found[index]) == DW_TAG_module)
            name = fmt::format("{}::{}", name_of(found[index]), name);
    }
    return name;
}

}  // namespace

class FunctionNames::Sources {
public:
    explicit Sources(const ElfFile& file) : file_(&file) {}
    Sources(std::filesystem::path path, std::string build_id)
        : path_(std::move(path)), build_id_(std::move(build_id)) {}

    std::span<const Symbol> symbols_at(uint64_t address) {
        std::call_once(symbols_read_, [&] { read_symbols(); });
        return std::ranges::equal_range(symbols_, address, {}, &Symbol::address);
    }

    std::string_view unit_of_namesake(uint64_t address) {
        std::call_once(namesakes_found_, [&] { find_namesakes(); });
        const auto found = units_of_namesakes_.find(address);
        return found != units_of_namesakes_.end() ? found->second : "";
    }

    // has_fortran() and code_at() hold once the symbols have been read.
    bool has_fortran() const { return has_fortran_; }
    Bytes code_at(uint64_t address) const { return file_ != nullptr ? file_->bytes_at(address) : Bytes(); }
    void allow_servers() { asks_servers_ = true; }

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
            if (!asks_servers_ || debug_file_ || (file_ && DebugInfo::present_in(*file_))) return;
            const std::string build_id = file_ ? file_->build_id() : build_id_;
            if (const auto fetched = fetch_debug_file(build_id)) debug_file_ = try_to_open(*fetched);
            if (debug_file_ && debug_file_->build_id() != build_id) debug_file_.reset();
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

    // In a symbol table, the static functions of each source file follow that file's name.
    void find_namesakes() {
        open_files();
        std::vector<Symbol> table = file_ ? file_->symbols() : std::vector<Symbol>();
        if (table.empty() && debug_file_) table = debug_file_->symbols();
        std::map<std::string_view, std::map<uint64_t, std::string_view>> units_by_name;
        std::string_view unit;
        for (const Symbol& symbol : table) {
            if (symbol.type == STT_FILE) unit = symbol.name;
            if (symbol.is_function())
                units_by_name[symbol.name][symbol.address] = symbol.binding == STB_LOCAL ? unit : "";
        }
        for (const auto& [name, units] : units_by_name)
            if (units.size() > 1) units_of_namesakes_.insert(units.begin(), units.end());
    }

    void add(const std::vector<Symbol>& table) {
        for (Symbol symbol : table) {
            has_fortran_ |= symbol.name.starts_with("_gfortran_");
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
    bool asks_servers_ = false;

    std::once_flag files_opened_;
    std::optional<ElfFile> reopened_;
    std::optional<ElfFile> debug_file_;

    std::once_flag symbols_read_;
    std::optional<ElfFile> mini_debug_info_;
    // Functions and variables, each by address and with the best alias first.
    std::vector<Symbol> symbols_;
    std::vector<Symbol> variables_;

    bool has_fortran_ = false;

    std::once_flag namesakes_found_;
    std::map<uint64_t, std::string_view> units_of_namesakes_;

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

void FunctionNames::allow_servers() { sources_->allow_servers(); }

std::string_view FunctionNames::symbol_at(uint64_t address) const {
    const std::span<const Symbol> symbols = sources_->symbols_at(address);
    return symbols.empty() ? "" : symbols[0].name;
}

FunctionName FunctionNames::function_at(uint64_t address) const {
    constexpr size_t kMostFolded = 4096;
    const std::span<const Symbol> symbols = sources_->symbols_at(address);
    if (symbols.empty()) return {};
    FunctionName name{demangle(symbols[0].name)};
    // Only DWARF tells a procedure outside any module, one inside another, or the main program from a C
    // function.
    if (sources_->has_fortran() && name.text == symbols[0].name &&
        (name.text.ends_with('_') || is_numbered(name.text))) {
        const auto own = sources_->ask_dwarf<std::string>([&](DebugInfo& dwarf) {
            const std::optional<Dwarf_Die> function = dwarf.function_at(address);
            return function && language_of(*function) == Compiler::Language::kFortran
                       ? fortran_name_of(*function)
                       : "";
        });
        if (!own.empty()) name.text = own;
    }
    if (name.text != symbols[0].name) name.symbol = symbols[0].name;
    for (const Symbol& other : symbols.subspan(1, std::min(symbols.size() - 1, kMostFolded))) {
        if (other.type != STT_FUNC || other.name == symbols[0].name) continue;
        if (std::string text = demangle(other.name); !are_one_function(text, name.text))
            name.folded.push_back(std::move(text));
    }
    std::ranges::sort(name.folded);
    name.folded.erase(std::ranges::unique(name.folded).begin(), name.folded.end());
    return name;
}

std::string_view FunctionNames::unit_of_namesake(uint64_t address) const {
    return sources_->unit_of_namesake(address);
}

std::optional<SourceLocation> FunctionNames::source_at(uint64_t address) const {
    return sources_->ask_dwarf<std::optional<SourceLocation>>(
        [&](DebugInfo& dwarf) { return function_location(dwarf, address); });
}

std::optional<SourceLocation> FunctionNames::line_at(uint64_t address) const {
    return sources_->ask_dwarf<std::optional<SourceLocation>>(
        [&](DebugInfo& dwarf) { return instruction_location(dwarf, address); });
}

std::optional<Prototype> FunctionNames::prototype_at(uint64_t address,
                                                     std::span<const ValuePath> paths) const {
    const std::span<const Symbol> symbols = sources_->symbols_at(address);
    const std::string_view symbol = symbol_at(address);
    const FunctionCode code{
        .address = address,
        .bytes = sources_->code_at(address),
        .is_clone = std::ranges::any_of(
            std::array{".isra", ".constprop", ".part.", ".specialized", ".argprom", ".argelim"},
            [&](const char* suffix) { return symbol.find(suffix) != std::string_view::npos; }),
        .is_local = symbols.empty() || symbols[0].binding == STB_LOCAL};
    return sources_->ask_dwarf<std::optional<Prototype>>(
        [&](DebugInfo& dwarf) { return prototype_of(dwarf, code, paths); });
}

std::vector<std::string> FunctionNames::inlined_at(uint64_t address) const {
    return sources_->ask_dwarf<std::vector<std::string>>(
        [&](DebugInfo& dwarf) { return inlined_functions(dwarf, address); });
}

std::vector<SourceFunction> FunctionNames::source_functions() const {
    return sources_->ask_dwarf<std::vector<SourceFunction>>(binary::source_functions);
}

std::vector<InlinedCall> FunctionNames::inlined_calls_at(uint64_t address) const {
    return sources_->ask_dwarf<std::vector<InlinedCall>>(
        [&](DebugInfo& dwarf) { return inlined_calls(dwarf, address); });
}

std::string FunctionNames::variable_at(uint64_t address) const {
    const Symbol* variable = sources_->variable_at(address);
    if (variable == nullptr) return {};
    const uint64_t offset = address - variable->address;
    return demangle(variable->name) + (offset > 0 ? fmt::format("+{:#x}", offset) : "");
}

}  // namespace luge::binary
