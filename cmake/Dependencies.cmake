# The libraries of the luge program. None of them is loaded into a traced program.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(lzma REQUIRED IMPORTED_TARGET liblzma)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libelf libdw)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
# Archives come first, here and below, since each shared library slows every start.
find_library(UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc REQUIRED)

# The rest is optional.
pkg_check_modules(httplib QUIET IMPORTED_TARGET cpp-httplib)
find_program(ESBUILD_PROGRAM esbuild)
luge_feature(view "the timeline of `luge view`" NEEDS "libcpp-httplib-dev and esbuild" IF httplib_FOUND ESBUILD_PROGRAM)

# The library itself is loaded only when `--events` is given.
find_path(PFM_INCLUDE_DIR perfmon/pfmlib_perf_event.h)
luge_feature(events "`luge record --events`" NEEDS libpfm4-dev IF PFM_INCLUDE_DIR)

find_path(OTF_INCLUDE_DIR otf.h PATH_SUFFIXES open-trace-format otf)
find_library(OTF_LIBRARY NAMES libopen-trace-format.a open-trace-format otf)
luge_feature(otf "the OTF format" NEEDS libopen-trace-format-dev IF OTF_INCLUDE_DIR OTF_LIBRARY)

find_path(OTF2_INCLUDE_DIR otf2/otf2.h)
find_library(OTF2_LIBRARY NAMES libotf2.a otf2)
luge_feature(otf2 "the OTF2 format" NEEDS libotf2-trace-dev IF OTF2_INCLUDE_DIR OTF2_LIBRARY)

find_path(SQLITE_INCLUDE_DIR sqlite3.h)
find_library(SQLITE_LIBRARY NAMES libsqlite3.a sqlite3)
luge_feature(sqlite "the SQLite export and `luge sql`" NEEDS libsqlite3-dev IF SQLITE_INCLUDE_DIR SQLITE_LIBRARY)
