// A module and its stubs as the runtime would have them in memory. The stubs lie after the module, and the
// module's ids do not start at 0, so a field that the plan forgets to list comes out wrong.
#pragma once

#include <vector>

#include "patch/plan.h"
#include "patch/verifier/elf_reader.h"

namespace luge::verifier {

class PatchedCode {
public:
    static constexpr uint32_t kFirstId = 1000;

    PatchedCode(const ElfReader& file, const patch::Plan& plan);

    uint64_t stubs_address() const { return stubs_address_; }
    bool in_stubs(uint64_t address) const { return address - stubs_address_ < plan_.stubs.size(); }
    uint64_t address_of(const channel::CodeChange& change) const {
        return change.address + (change.in_stubs ? stubs_address_ : 0);
    }
    Bytes bytes_at(uint64_t address) const;
    Decoded decode(uint64_t address) const { return {bytes_at(address), address}; }
    // Whether an applied change touches any of these bytes.
    bool is_changed(uint64_t address, uint32_t size) const;
    const channel::UnwindRow& row_at(uint64_t address) const;

    // Whether the memory holds what the change expects. If not, `apply` throws a Fault.
    bool fits(const channel::CodeChange& change) const;
    void apply(const channel::CodeChange& change);
    void undo_all();

private:
    channel::CodeChange linked(channel::CodeChange change) const;
    void add_to_field(uint64_t offset, uint32_t amount);

    const patch::Plan& plan_;
    uint64_t start_ = UINT64_MAX;
    uint64_t stubs_address_ = 0;
    std::vector<uint8_t> memory_;
    std::vector<uint8_t> unchanged_;
    std::vector<uint64_t> touched_;
};

}  // namespace luge::verifier
