// A file whose code turns up in samples: how to unwind through it, and what to call its frames.
#pragma once

#include <unordered_map>

#include "binary/frame_rules.h"
#include "recorder/modules/module_catalog.h"

namespace luge::recorder {

// It reads the file's tables only when a sample first needs them.
class SampledFile {
public:
    SampledFile(binary::ElfFile file, std::filesystem::path path);

    // Nothing if that part of the file is not loaded.
    std::optional<uint64_t> address_of(uint64_t offset) const;
    // The offset of the code that lies at that distance in memory from the page at `offset`, if any does.
    std::optional<uint64_t> offset_of_code(uint64_t offset, uint64_t distance) const;
    binary::FrameRules& rules();
    bool is_luges() const { return is_luges_; }
    // Whether the file can still be read. The kernel is asked only once a round.
    bool is_intact(trace::Nanos round);

    // The function there, and then those that were inlined into it if they are wanted. None in the PLT, which
    // is a part of making a call.
    std::span<const trace::NameId> names_at(uint64_t address, bool with_inlined, ModuleCatalog& modules,
                                            FunctionTable& functions);
    // The one name of all functions of XRay's runtime, once a sample has found any.
    std::optional<trace::NameId> xray_name() const { return xray_name_; }

private:
    bool is_in_xray_runtime(uint64_t function, const binary::FunctionNames& symbols);
    void read_functions();
    uint64_t function_at(uint64_t address);
    trace::NameId name_for(binary::FunctionName function, uint64_t address, FunctionTable& functions);

    binary::ElfFile file_;
    std::filesystem::path path_;
    bool is_luges_;
    bool is_intact_ = true;
    trace::Nanos checked_round_ = -1;

    std::optional<trace::ModuleId> module_id_;
    const LoadedModule* module_ = nullptr;  // once the runtime has reported it
    binary::FunctionNames symbols_{file_};
    std::optional<binary::FrameRules> rules_;
    std::vector<patch::CodeRange> functions_;  // by address
    std::unordered_map<uint64_t, std::vector<trace::NameId>> names_by_address_;
    std::optional<bool> has_xray_;
    std::optional<trace::NameId> xray_name_;
    std::map<std::pair<uint64_t, std::string>, trace::NameId> names_;
};

}  // namespace luge::recorder
