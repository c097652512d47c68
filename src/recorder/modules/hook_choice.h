// The functions that the runtime hooks, in whichever modules have them.
#pragma once

#include <vector>

#include "binary/elf_file.h"
#include "patch/plan.h"

namespace luge::recorder {

// The hooks in the loader and the C library. A program that is running already needs one more, since it is
// too late to interpose `_dl_find_object`.
std::vector<patch::Hook> system_hooks(const std::string& soname, bool is_running);
// For a program whose pid stands for its process group.
std::vector<patch::Hook> group_hooks(const std::string& soname);
// For a program that gives AddressSanitizer options of its own.
std::vector<patch::Hook> sanitizer_hooks(const binary::ElfFile& file);
// The system hooks by which a program's own tracer completes its trace before the program is gone.
std::vector<patch::Hook> exit_hooks(const std::string& soname);

struct Markers {
    bool calls_luge = false;
    bool is_luges_own = false;       // a binding or a drop-in library, which calls the runtime itself
    std::vector<patch::Hook> hooks;  // of a real ROCTx or rocprofiler-systems library
};
Markers find_markers(const binary::ElfFile& file);

inline constexpr const char* kLoader = "ld-linux-x86-64.so.*";
inline constexpr const char* kLibc = "libc.so.*";

}  // namespace luge::recorder
