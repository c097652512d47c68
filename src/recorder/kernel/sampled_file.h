// A file whose code turns up in samples: how to unwind through it, and what to call its frames.
#pragma once

#include <unordered_map>

#include "binary/frame_rules.h"
#include "recorder/modules/function_table.h"

namespace luge::recorder {

class SampledFile {
public:
    SampledFile(binary::ElfFile file, std::string name);

    // Nothing if that part of the file is not loaded.
    std::optional<uint64_t> address_of(uint64_t offset) const;
    binary::FrameRules& rules() { return rules_; }
    bool is_runtime() const { return is_runtime_; }
    bool is_intact() const { return file_.is_intact(); }
    const binary::FileIdentity& identity() const { return file_.identity(); }
    // Once the runtime has reported it, its frames belong to that module of the trace.
    void set_module(const trace::Module& module);
    bool has_module() const { return module_.has_value(); }

    // The function there, and then those that were inlined into it.
    std::span<const trace::NameId> names_at(uint64_t address, FunctionTable& functions);

private:
    uint64_t function_at(uint64_t address) const;
    trace::NameId name_for(std::string_view symbol, uint64_t address, FunctionTable& functions);

    binary::ElfFile file_;
    std::string name_;
    std::optional<trace::ModuleId> module_;
    bool is_runtime_;
    binary::FunctionNames symbols_{file_};
    binary::FrameRules rules_{file_};
    std::vector<patch::CodeRange> functions_;  // by address
    std::unordered_map<uint64_t, std::vector<trace::NameId>> names_by_address_;
    std::map<std::pair<uint64_t, std::string>, trace::NameId> names_;
};

}  // namespace luge::recorder
