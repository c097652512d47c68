// Reads the dynamic loader's data without calling it.
#pragma once

#include <link.h>

#include <cstdint>

namespace luge::runtime {

struct Loader {
    const r_debug_extended* debug;  // the modules of each namespace
    uintptr_t* initial_stack;       // argc, then the arguments, the environment and the auxiliary vector
    const char* library_path;       // by which the runtime was loaded, or null
    const char* program_path;       // as it was given to `exec`, or null
    intptr_t rseq_offset;
    bool has_rseq;
    bool has_fsgsbase;  // the instructions that read and write the thread pointer
};

extern Loader loader;

bool find_loader();
// Null unless the module defines the symbol, with that type if one is given.
void* find_symbol(uintptr_t bias, const Elf64_Dyn* dynamic, const char* name, unsigned type = STT_NOTYPE);
bool is_runtime(const link_map& module);
bool is_runtime_code(uintptr_t address);
// Null if the C library is not loaded.
const link_map* find_c_library();
void* definition_in_c_library(const char* symbol);
// The definition that the runtime's own hides, or null.
void* next_definition(const char* symbol);

}  // namespace luge::runtime
