luge_component(binary
  SOURCES
    byte_reader.cpp debug_files.cpp demangle.cpp elf_file.cpp elf_tables.cpp exception_table.cpp
    function_names.cpp imports.cpp sled_map.cpp source_lines.cpp unwind_table.cpp x86_64/plt_entry.cpp
  USES luge_support PkgConfig::elfutils PkgConfig::lzma ZLIB::ZLIB ${IBERTY_LIBRARY})
