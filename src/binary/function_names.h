// Names and source locations for the functions of one module, from wherever they are kept: .symtab, .dynsym,
// MiniDebugInfo, or a separate debug file (see debug_files.h).
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "binary/demangle.h"
#include "binary/elf_file.h"
#include "binary/prototype.h"
#include "binary/source_functions.h"
#include "binary/source_lines.h"

namespace luge::binary {

struct FunctionName {
    std::string text;    // as in the source; empty if there is no symbol
    std::string symbol;  // if it differs
    // The other functions that have the same code, since the linker or the compiler has folded them.
    std::vector<std::string> folded;
};

// Reads nothing until it is asked. Safe from several threads.
class FunctionNames {
public:
    // The file must outlive this, and stay where it is in memory.
    explicit FunctionNames(const ElfFile& file);
    // For a module that was at `path`. What is there now is used only if it has this build id.
    FunctionNames(std::filesystem::path path, std::string build_id);
    FunctionNames(FunctionNames&&) noexcept;
    FunctionNames& operator=(FunctionNames&&) noexcept;
    ~FunctionNames();

    // Lets it fetch a missing debug file; see debug_servers.h. Call this before anything else.
    void allow_servers();

    FunctionName function_at(uint64_t address) const;
    // For a static function that shares its symbol with another: the name of its source file, if known.
    std::string_view unit_of_namesake(uint64_t address) const;
    // The best-known of the symbols for the function that starts at this address, still mangled, or nothing.
    // It lives as long as this object.
    std::string_view symbol_at(uint64_t address) const;
    std::optional<SourceLocation> source_at(uint64_t address) const;
    // See instruction_location().
    std::optional<SourceLocation> line_at(uint64_t address) const;
    std::optional<Prototype> prototype_at(uint64_t address, std::span<const ValuePath> paths = {}) const;
    // See inlined_functions().
    std::vector<std::string> inlined_at(uint64_t address) const;
    std::vector<SourceFunction> source_functions() const;
    std::vector<InlinedCall> inlined_calls_at(uint64_t address) const;
    // The variable that the address lies in, as `table` or `table+0x28`; or nothing.
    std::string variable_at(uint64_t address) const;

private:
    class Sources;
    std::unique_ptr<Sources> sources_;
};

}  // namespace luge::binary
