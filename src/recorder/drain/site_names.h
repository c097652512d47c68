// Finds the functions and source lines of the calls in a heap path. Not safe from several threads.
#pragma once

#include <map>

#include "binary/unwind_table.h"
#include "recorder/modules/function_table.h"
#include "trace/heap/paths.h"

namespace luge::recorder {

class SiteNames {
public:
    explicit SiteNames(FunctionTable& functions) : functions_(functions) {}

    // Fills in the site's frames. Their source files are added to `files`.
    void name(trace::Site& site, std::vector<std::string>& files);

    // The functions that have left by tail calls between a site and the next frame's, or else the allocator.
    std::vector<trace::Site> missing_between(const trace::Site& outer, const trace::Site* inner);

private:
    struct Code {
        std::optional<binary::ElfFile> reopened;  // in a salvage
        std::optional<binary::UnwindIndex> index;
        std::map<uint32_t, std::pair<uint32_t, uint32_t>>
            parts;  // by address: the end, and the function's address
    };

    Code& code_of(const LoadedModule& module);
    uint64_t function_at(const LoadedModule& module, uint32_t address);
    trace::NameId name_of(trace::ModuleId module, uint64_t address, binary::FunctionName function);

    FunctionTable& functions_;
    std::map<trace::ModuleId, Code> code_;
    std::map<std::tuple<trace::ModuleId, uint64_t, std::string>, trace::NameId> names_;
    std::map<std::string, uint32_t> files_;
};

}  // namespace luge::recorder
