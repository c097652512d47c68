luge_component(binary
  SOURCES
    byte_reader.cpp debug_files.cpp debug_info.cpp demangle.cpp elf_file.cpp elf_tables.cpp exception_table.cpp
    frame_rules.cpp function_names.cpp imports.cpp prototype.cpp sled_map.cpp source_lines.cpp type_layout.cpp
    unwind_table.cpp x86_64/plt_entry.cpp
  USES luge_support PkgConfig::elfutils PkgConfig::lzma ZLIB::ZLIB ${IBERTY_LIBRARY})
