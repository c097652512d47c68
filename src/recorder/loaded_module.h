// What the recorder keeps of a file that some traced process has loaded.
#pragma once

#include <vector>

#include "binary/elf_file.h"
#include "binary/function_names.h"
#include "patch/plan.h"
#include "trace/model.h"

namespace luge::recorder {

struct LoadedModule {
    explicit LoadedModule(binary::ElfFile opened) : file(std::move(opened)), names(*file) {}
    // In a salvage the file may be gone, and only names are looked for.
    explicit LoadedModule(const trace::Module& known)
        : description(known), names(known.path, known.build_id) {}

    trace::Module description;
    std::optional<binary::ElfFile> file;
    binary::FunctionNames names;
    std::vector<patch::PlannedFunction> functions;
    std::vector<patch::CodeRange> parts;
    std::vector<patch::CodeRange> plt;
    uint32_t first_function = 0;
    uint32_t image_page = 0;
    uint32_t image_pages = 0;
};

}  // namespace luge::recorder
