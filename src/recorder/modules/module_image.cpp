#include "recorder/modules/module_image.h"

#include <elf.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <set>

#include "channel/image.h"
#include "channel/layout.h"
#include "patch/x86_64/probe_fields.h"

namespace luge::recorder {
namespace {

using channel::CodeChange;
using channel::kPageSize;

template <typename T>
channel::ImageArray<T> append(std::string& image, const std::vector<T>& elements) {
    image.resize((image.size() + 7) / 8 * 8);
    channel::ImageArray<T> array{static_cast<uint32_t>(image.size()), static_cast<uint32_t>(elements.size())};
    image.append(reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(T));
    return array;
}

std::vector<channel::CodeSegment> code_segments(const binary::ElfFile& file) {
    std::vector<channel::CodeSegment> code;
    for (const binary::Segment& segment : file.segments()) {
        if ((segment.flags & PF_X) == 0) continue;
        auto start = static_cast<uint32_t>(segment.address / kPageSize * kPageSize);
        auto end = static_cast<uint32_t>((segment.address + segment.memory_size + kPageSize - 1) / kPageSize *
                                         kPageSize);
        uint32_t protection = PROT_EXEC | ((segment.flags & PF_R) != 0 ? PROT_READ : 0) |
                              ((segment.flags & PF_W) != 0 ? PROT_WRITE : 0);
        code.push_back({start, end - start, protection});
    }
    return code;
}

// The address ranges of the traced functions. Neighbours are joined, with the padding between them.
std::vector<channel::AddressRange> traced_code(const patch::Plan& plan, const std::vector<bool>& selected) {
    constexpr uint32_t kMostPadding = 15;
    std::vector<channel::AddressRange> ranges;
    bool follows_traced = false;
    for (size_t index = 0; index < plan.functions.size(); index++) {
        const patch::PlannedFunction& function = plan.functions[index];
        const bool traced = selected[index] && function.skipped == patch::SkipReason::kNone;
        if (traced && follows_traced &&
            function.address - ranges.back().address <= ranges.back().size + kMostPadding)
            ranges.back().size = function.address + function.size - ranges.back().address;
        else if (traced)
            ranges.push_back({function.address, function.size});
        follows_traced = traced;
    }
    return ranges;
}

template <typename Predicate>
std::vector<channel::AddressRange> sections_where(const binary::ElfFile& file, Predicate is_wanted) {
    std::vector<channel::AddressRange> ranges;
    for (const binary::Section& section : file.sections())
        if (is_wanted(section))
            ranges.push_back(
                {static_cast<uint32_t>(section.address), static_cast<uint32_t>(section.bytes.size())});
    std::ranges::sort(ranges, {}, &channel::AddressRange::address);
    return ranges;
}

// Another tool may patch such entries while the program runs, and must then see every call.
bool has_patchable_entries(const binary::ElfFile& file) {
    return file.find_section("xray_instr_map") || file.find_section("__patchable_function_entries");
}

channel::ChangeRun add_changes(std::vector<CodeChange>& to, patch::Slice slice, const patch::Plan& plan) {
    std::span<const CodeChange> changes = slice.of(plan.changes);
    to.insert(to.end(), changes.begin(), changes.end());
    return {static_cast<uint32_t>(to.size() - slice.count), slice.count};
}

void complete_probe(const patch::ProbeFields& probe, std::span<const uint32_t> roots,
                    const std::map<uint32_t, CapturingProbes>& captured, uint32_t first_function) {
    const auto found = captured.find(probe.payload());
    const uint32_t id = probe.payload() + first_function;
    const auto kind = static_cast<channel::Probe>(probe.routine());
    const bool is_exit = kind == channel::Probe::kExit;
    if (found != captured.end() && found->second.has_no_values)
        probe.set(id, kind == channel::Probe::kEnter ? channel::kOutsideEnterRoutine : probe.routine());
    else if (found != captured.end() &&
             (is_exit ? found->second.at_exit : kind == channel::Probe::kEnter && found->second.at_entry))
        probe.set(channel::captured_payload(id, is_exit, found->second.shape), channel::kCaptureRoutine);
    else if (kind == channel::Probe::kEnter && std::ranges::binary_search(roots, probe.payload()))
        probe.set(id, channel::kRootEnterRoutine);
    else
        probe.set(id, probe.routine());
}

}  // namespace

std::string make_image(const binary::ElfFile& file, const patch::Plan& plan,
                       const std::vector<bool>& selected, std::span<const uint32_t> roots,
                       const std::map<uint32_t, CapturingProbes>& captured, uint32_t first_function) {
    std::vector<CodeChange> install = plan.event_changes;
    std::vector<CodeChange> silence;
    std::vector<CodeChange> demote;
    std::vector<channel::Demotion> demotions(plan.functions.size());
    std::vector<CodeChange> remove;
    std::vector<channel::ChangeRun> removals;
    std::vector<channel::Copy> copies;
    std::set<uint32_t> lenders;
    for (size_t index = 0; index < plan.functions.size(); index++)
        if (selected[index] && plan.functions[index].lender != 0)
            lenders.insert(plan.functions[index].lender);
    for (size_t index = 0; index < plan.functions.size(); index++) {
        const patch::PlannedFunction& function = plan.functions[index];
        const bool is_needed = function.essential || lenders.contains(function.address);
        const bool traced = selected[index] && function.skipped == patch::SkipReason::kNone;
        if (traced || is_needed) {
            add_changes(install, function.install, plan);
            std::ranges::copy(function.copies.of(plan.copies), std::back_inserter(copies));
        }
        if (!traced && is_needed) add_changes(silence, function.silence, plan);
        if (!traced) continue;
        demotions[index] = {add_changes(demote, function.demote, plan),
                            {function.demotion_fields.first, function.demotion_fields.count}};
        if (function.remove.count == 0) continue;
        removals.resize(plan.functions.size());
        removals[index] = add_changes(remove, function.remove, plan);
    }
    std::ranges::sort(copies, {}, &channel::Copy::address);
    if (install.empty()) return {};
    const std::vector<channel::AddressRange> traced = traced_code(plan, selected);

    channel::Image header{.first_function = first_function,
                          .low_address = static_cast<uint32_t>(file.low_address() / kPageSize * kPageSize),
                          .high_address = static_cast<uint32_t>(file.high_address())};
    std::string image(sizeof header, '\0');
    image.reserve(plan.stubs.size() +
                  (install.size() + silence.size() + demote.size() + remove.size()) * sizeof(CodeChange) +
                  removals.size() * sizeof(channel::ChangeRun) + copies.size() * sizeof(channel::Copy) +
                  (plan.relative_fields.size() + plan.absolute_fields.size()) * sizeof(uint32_t) +
                  plan.unwind_rows.size() * sizeof(channel::UnwindRow) +
                  plan.demotion_fields.size() * sizeof(channel::DemotionField) +
                  demotions.size() * sizeof(channel::Demotion) +
                  plan.islands.size() * sizeof(channel::Island) +
                  traced.size() * sizeof(channel::AddressRange) + kPageSize);
    header.code_segments = append(image, code_segments(file));
    header.stubs = append(image, plan.stubs);
    header.relative_fields = append(image, plan.relative_fields);
    header.absolute_fields = append(image, plan.absolute_fields);
    header.unwind_rows = append(image, plan.unwind_rows);
    header.islands = append(image, plan.islands);
    header.install = append(image, install);
    header.silence = append(image, silence);
    header.demote = append(image, demote);
    header.demotion_fields = append(image, plan.demotion_fields);
    header.demotions = append(image, demotions);
    if (removals.empty() && !has_patchable_entries(file)) {
        header.traced_code = append(image, traced);
        header.plt = append(image, sections_where(file, std::mem_fn(&binary::Section::is_plt)));
        header.bound_slots = append(image, sections_where(file, [](const binary::Section& section) {
                                        return section.name == ".got";
                                    }));
    }
    header.remove = append(image, remove);
    header.removals = append(image, removals);
    header.copies = append(image, copies);
    std::memcpy(image.data(), &header, sizeof header);

    for (uint32_t field : plan.id_fields)
        complete_probe({image.data() + header.stubs.offset, field}, roots, captured, first_function);
    return image;
}

}  // namespace luge::recorder
