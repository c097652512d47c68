// Links the stubs and applies changes, by the rules in channel/code_change.h.
#include "patch/verifier/patched_code.h"

#include <algorithm>

namespace luge::verifier {
namespace {

void add_to(uint8_t* field, uint32_t amount) {
    uint32_t value = value_at<uint32_t>({field, 4}) + amount;
    std::memcpy(field, &value, sizeof value);
}

}  // namespace

PatchedCode::PatchedCode(const ElfReader& file, const patch::Plan& plan) : plan_(plan) {
    constexpr uint64_t kPage = 4096;
    for (const ElfReader::Section& section : file.sections()) {
        if (!section.is_code()) continue;
        start_ = std::min(start_, section.header.sh_addr);
        stubs_address_ = std::max(stubs_address_,
                                  (section.header.sh_addr + section.header.sh_size) / kPage * kPage + kPage);
    }
    start_ = std::min(start_, stubs_address_);
    memory_.resize(stubs_address_ - start_);
    for (const ElfReader::Section& section : file.sections()) {
        if (!section.is_code()) continue;
        // With what lies between this section and the next.
        Bytes rest = file.contents().subspan(section.header.sh_offset);
        size_t size =
            std::min({rest.size(), section.bytes().size() + 64, stubs_address_ - section.header.sh_addr});
        std::ranges::copy(rest.first(size), &memory_[section.header.sh_addr - start_]);
    }
    memory_.insert(memory_.end(), plan.stubs.begin(), plan.stubs.end());
    for (uint32_t offset : plan.id_fields) add_to_field(offset, kFirstId);
    for (uint32_t offset : plan.relative_fields) add_to_field(offset, -stubs_address_);
    unchanged_ = memory_;
}

void PatchedCode::add_to_field(uint64_t offset, uint32_t amount) {
    if (offset + 4 > plan_.stubs.size()) throw Fault("the field at {:#x} is outside the stubs", offset);
    add_to(&memory_[stubs_address_ - start_ + offset], amount);
}

Bytes PatchedCode::bytes_at(uint64_t address) const {
    return address - start_ < memory_.size() ? Bytes(memory_).subspan(address - start_) : Bytes();
}

bool PatchedCode::is_changed(uint64_t address, uint32_t size) const {
    return std::memcmp(&memory_[address - start_], &unchanged_[address - start_], size) != 0;
}

const channel::UnwindRow& PatchedCode::row_at(uint64_t address) const {
    auto after = std::ranges::upper_bound(plan_.unwind_rows, address - stubs_address_, {},
                                          &channel::UnwindRow::stub_offset);
    if (after == plan_.unwind_rows.begin()) throw Fault("no unwind row covers {:#x}", address);
    return *--after;
}

channel::CodeChange PatchedCode::linked(channel::CodeChange change) const {
    uint64_t address = address_of(change);
    if (change.size == 0 || change.size > sizeof change.after || bytes_at(address).size() < change.size)
        throw Fault("the change at {:#x} is outside the code", address);
    for (auto [bytes, field] :
         {std::pair(change.before, change.before_field), {change.after, change.after_field}}) {
        if (field == channel::kNoField) continue;
        if (field + 4 > change.size) throw Fault("the change at {:#x} splits a displacement", address);
        add_to(bytes + field, stubs_address_);
    }
    return change;
}

bool PatchedCode::fits(const channel::CodeChange& change) const {
    const channel::CodeChange whole = linked(change);
    return std::memcmp(bytes_at(address_of(change)).data(), whole.before, change.size) == 0;
}

void PatchedCode::apply(const channel::CodeChange& change) {
    uint64_t address = address_of(change);
    if (!fits(change)) throw Fault("the change at {:#x} expects other bytes than are there", address);
    const channel::CodeChange whole = linked(change);
    for (uint32_t offset = 0; offset < change.size; offset++) {
        memory_[address - start_ + offset] = whole.after[offset];
        touched_.push_back(address - start_ + offset);
    }
}

void PatchedCode::undo_all() {
    for (uint64_t offset : touched_) memory_[offset] = unchanged_[offset];
    touched_.clear();
}

}  // namespace luge::verifier
