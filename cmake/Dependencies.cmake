# The libraries of the luge program. None of them is loaded into a traced program.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(lzma REQUIRED IMPORTED_TARGET liblzma)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libelf libdw)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

# The libraries of outside formats. Archives come first, since each shared library slows every start.
find_path(OTF_INCLUDE_DIR otf.h PATH_SUFFIXES open-trace-format otf REQUIRED)
find_library(OTF_LIBRARY NAMES libopen-trace-format.a open-trace-format otf REQUIRED)
