// What the recorder keeps of a file that some traced process has loaded.
#pragma once

#include <algorithm>
#include <vector>

#include "binary/elf_file.h"
#include "binary/function_names.h"
#include "patch/plan.h"
#include "recorder/calls/c_library_calls.h"
#include "trace/model.h"

namespace luge::recorder {

struct LoadedModule {
    explicit LoadedModule(binary::ElfFile opened) : file(std::move(opened)), names(*file) {}
    // In a salvage the file may be gone, and only names are looked for.
    explicit LoadedModule(const trace::Module& known)
        : description(known), names(known.path, known.build_id) {}

    bool is_intact() const { return !file || file->is_intact(); }
    // The id of the function that an address of the file lies in.
    std::optional<uint32_t> function_at(uint64_t address) const {
        const auto after = std::ranges::upper_bound(functions, address, {}, &patch::PlannedFunction::address);
        if (after == functions.begin() || address - after[-1].address >= after[-1].size) return std::nullopt;
        return first_function + (after - functions.begin() - 1);
    }
    // Like function_at(), but it also finds a function by its other parts, such as cold code, and gives
    // nothing unless a call that is open at the address is going to record its exit.
    std::optional<uint32_t> open_function_at(uint64_t address, bool waits_on_futex) const {
        if (const uint32_t call = library_call_continued_at(address); call != 0)
            return open_function_at(call + 1, waits_on_futex);
        const std::optional<uint32_t> whole = function_at(address);
        auto found =
            whole ? functions.begin() + (*whole - first_function)
                  : std::ranges::find_if(functions, [&](const patch::PlannedFunction& function) {
                        return std::ranges::any_of(function.parts.of(parts), [&](patch::CodeRange part) {
                            return address - part.address < part.size;
                        });
                    });
        // At the first byte, the entry's probe is yet to come.
        if (found == functions.end() || found->address == address ||
            found->skipped != patch::SkipReason::kNone || !are_chosen[found - functions.begin()])
            return std::nullopt;
        const auto call = signatures.find(found->address);
        if (call != signatures.end() && !call->second.reports_end(waits_on_futex)) return std::nullopt;
        return first_function + (found - functions.begin());
    }
    const Signature* signature_at(uint64_t address) const {
        const std::optional<uint32_t> function = function_at(address);
        const auto call =
            function ? signatures.find(functions[*function - first_function].address) : signatures.end();
        return call != signatures.end() ? &call->second : nullptr;
    }
    // The start of the library call that comes to the address by a tail call, or 0.
    uint32_t library_call_continued_at(uint64_t address) const {
        const Signature* here = signature_at(address);
        const Signature* call =
            here != nullptr && here->only_ends_calls ? signature_at(here->goes_on_for) : nullptr;
        return call != nullptr && !call->name.empty() ? here->goes_on_for : 0;
    }
    // Null unless the address lies in a function whose calls are recorded as library calls, or goes on with
    // one.
    const Signature* library_call_at(uint64_t address) const {
        const uint32_t earlier = library_call_continued_at(address);
        const Signature* call = signature_at(earlier != 0 ? earlier : address);
        return call != nullptr && !call->name.empty() ? call : nullptr;
    }
    // The address in the file of `to` that an entry of this module's PLT leads to, if `to` exports the
    // symbol.
    std::optional<uint64_t> import_from(const LoadedModule& to, uint64_t address) const {
        const bool in_plt = std::ranges::any_of(
            plt, [&](patch::CodeRange range) { return address - range.address < range.size; });
        if (!in_plt || !file || !to.file || !is_intact() || !to.is_intact()) return std::nullopt;
        return to.file->find_export(file->import_name_at(address));
    }

    trace::Module description;
    std::optional<binary::ElfFile> file;
    binary::FunctionNames names;
    std::vector<patch::PlannedFunction> functions;
    std::vector<bool> are_chosen;  // for each function: whether the selection wants it traced
    std::vector<uint32_t> roots;   // indexes of the functions that --inside names
    std::vector<patch::CodeRange> parts;
    std::vector<patch::CodeRange> plt;
    Signatures signatures;
    bool has_adapter = false;
    uint64_t low_address = 0;  // its extent in memory, less the bias
    uint64_t high_address = 0;
    // The layout of the stubs, kept only while sampling, to map a sample in a stub back to the program.
    // Copied from the plan, since its mapping on a network file system faults once another host replaces it.
    std::vector<channel::UnwindRow> unwind_rows;
    std::vector<channel::Island> islands;
    size_t stubs_size = 0;
    uint32_t first_function = 0;
    uint32_t image_page = 0;
    uint32_t image_pages = 0;
};

}  // namespace luge::recorder
