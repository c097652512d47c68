luge_component(binary
  SOURCES
    byte_reader.cpp compiler.cpp debug_files.cpp debug_info.cpp debug_servers.cpp demangle.cpp dwarf_types.cpp
    elf_file.cpp elf_tables.cpp exception_table.cpp frame_rules.cpp function_names.cpp imports.cpp
    parameter_location.cpp path_following.cpp place.cpp prototype.cpp scalars.cpp sled_map.cpp source_lines.cpp
    source_functions.cpp unwind_instructions.cpp unwind_table.cpp value_path.cpp
    x86_64/calling_convention.cpp x86_64/plt_entry.cpp x86_64/prologue.cpp
  USES luge_support PkgConfig::elfutils PkgConfig::lzma ZLIB::ZLIB ${IBERTY_LIBRARY} ${ZYDIS_LIBRARY} ${CMAKE_DL_LIBS})
