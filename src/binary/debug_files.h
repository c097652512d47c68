// Finds the symbols and DWARF that were stripped from a file. Only local folders are searched: those in the
// colon-separated LUGE_DEBUG_PATH, /usr/lib/debug, and the file's own.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "binary/elf_file.h"

namespace luge::binary {

// By build id or by debug link.
std::optional<ElfFile> find_debug_file(const ElfFile& file);
// By build id alone, for a file that was at `path` and may be gone.
std::optional<ElfFile> find_debug_file(const std::filesystem::path& path, std::string_view build_id);

// The compressed symbol table in `.gnu_debugdata`.
std::optional<ElfFile> read_mini_debug_info(const ElfFile& file);

// Nothing, in place of an Error, if the file is missing or unsound.
std::optional<ElfFile> try_to_open(const std::filesystem::path& path);

}  // namespace luge::binary
