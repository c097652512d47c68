// The unwind table comes first, since it survives stripping. Symbols fill in what it does not cover.
#include "patch/fragments.h"

#include <elf.h>

#include <algorithm>

#include "binary/imports.h"

namespace luge::patch {
namespace {

const CodeRange* range_holding(const std::vector<CodeRange>& ranges, uint64_t address, uint64_t size) {
    auto after = std::ranges::upper_bound(ranges, address, {}, &CodeRange::address);
    if (after == ranges.begin()) return nullptr;
    const CodeRange& range = *--after;
    return size <= range.size && address - range.address <= range.size - size ? &range : nullptr;
}

void find_code_ranges(const binary::ElfFile& file, CodeLayout& layout) {
    auto range = [](uint64_t address, binary::Bytes bytes) {
        return CodeRange{static_cast<uint32_t>(address), static_cast<uint32_t>(bytes.size())};
    };
    std::vector<CodeRange> segments;
    for (const binary::Segment& segment : file.segments())
        if (segment.flags & PF_X) segments.push_back(range(segment.address, segment.bytes));
    std::vector<CodeRange> sections;
    for (const binary::Section& section : file.sections()) {
        if ((section.flags & SHF_EXECINSTR) && !section.bytes.empty() &&
            range_holding(segments, section.address, section.bytes.size()))
            (section.is_plt() ? layout.plt : sections).push_back(range(section.address, section.bytes));
    }
    std::ranges::sort(sections, {}, &CodeRange::address);
    auto overlap = [](CodeRange one, CodeRange next) { return one.address + one.size > next.address; };
    bool usable = !sections.empty() && std::ranges::adjacent_find(sections, overlap) == sections.end();
    layout.code = usable ? sections : segments;
}

// Linkers describe a whole PLT with one unwind entry. Its first or second slot of 16 bytes is an import.
bool describes_plt(const binary::ElfFile& file, const binary::FrameDescription& description) {
    constexpr uint64_t kSlot = 16;
    constexpr uint64_t kHeaderPush = 6;
    return description.size % (kSlot / 2) == 0 &&
           (binary::slot_of_plt_entry(file, description.address) ||
            (description.size % kSlot == 0 &&
             binary::slot_of_plt_entry(file, description.address + kHeaderPush)));
}

// Sorts the fragments, and makes one flawed fragment of any that overlap.
void merge_overlapping(std::vector<Fragment>& fragments) {
    std::ranges::stable_sort(fragments, {}, &Fragment::address);
    std::vector<Fragment> merged;
    merged.reserve(fragments.size());
    for (Fragment& fragment : fragments) {
        if (merged.empty() || merged.back().end() <= fragment.address) {
            merged.push_back(std::move(fragment));
        } else if (merged.back().address != fragment.address || merged.back().size != fragment.size) {
            merged.back().size = std::max(merged.back().end(), fragment.end()) - merged.back().address;
            merged.back().flaw = SkipReason::kOverlapping;
        }
    }
    fragments = std::move(merged);
}

void add_described(const binary::ElfFile& file, CodeLayout& layout) {
    uint32_t previous = kNowhere;
    for (const binary::FrameDescription& description : binary::read_unwind_table(file)) {
        if (!range_holding(layout.code, description.address, description.size)) continue;
        auto address = static_cast<uint32_t>(description.address);
        auto size = static_cast<uint32_t>(description.size);
        if (file.sections().empty() && describes_plt(file, description)) {
            layout.plt.push_back({address, size});
            continue;
        }
        layout.fragments.push_back(
            {.address = address, .size = size, .unwind = description, .described_after = previous});
        previous = address;
    }
    merge_overlapping(layout.fragments);
}

bool names_cold_part(std::string_view name) {
    // clang's `.cold.1` is a function of its own, and is told apart by being called.
    return name.ends_with(".cold") || name.find(".cold.") != std::string_view::npos ||
           name.find(".__part.") != std::string_view::npos || name.ends_with(".eh");
}

void add_named(const std::vector<binary::Symbol>& symbols, CodeLayout& layout) {
    std::vector<Fragment> added;
    for (const binary::Symbol& symbol : symbols) {
        Fragment::Name name =
            names_cold_part(symbol.name) ? Fragment::Name::kColdPart : Fragment::Name::kFunction;
        bool is_code = symbol.is_function() || (symbol.defined && name == Fragment::Name::kColdPart);
        if (!is_code || !range_holding(layout.code, symbol.address, std::max<uint64_t>(symbol.size, 1)))
            continue;
        auto next = std::ranges::upper_bound(layout.fragments, symbol.address, {}, &Fragment::end);
        if (next != layout.fragments.end() && next->address == symbol.address) {
            next->name = name;
        } else if (symbol.size != 0 &&
                   (next == layout.fragments.end() || next->address >= symbol.address + symbol.size)) {
            added.push_back({.address = static_cast<uint32_t>(symbol.address),
                             .size = static_cast<uint32_t>(symbol.size),
                             .name = name});
        }
    }
    layout.fragments.insert(layout.fragments.end(), added.begin(), added.end());
    merge_overlapping(layout.fragments);
}

// The bytes that the linker left empty after a section of code, to align the next one.
uint32_t slack_after(const binary::ElfFile& file, uint32_t end) {
    constexpr uint64_t kMostSlack = 64;
    uint64_t slack = UINT64_MAX;
    for (const binary::Section& section : file.sections())
        if ((section.flags & SHF_ALLOC) && !section.bytes.empty() &&
            section.address + section.bytes.size() > end)
            slack = std::min(slack, std::max<uint64_t>(section.address, end) - end);
    return slack < kMostSlack && slack < file.bytes_at(end - 1).size() ? slack : 0;
}

void find_gaps(const binary::ElfFile& file, CodeLayout& layout) {
    auto fragment = layout.fragments.begin();
    for (CodeRange range : layout.code) {
        uint32_t range_end = range.address + range.size;
        uint32_t covered = range.address;
        Fragment* previous = nullptr;
        auto close_gap = [&](uint32_t end) {
            if (previous) previous->gap_end = end;
            if (end > covered) layout.gaps.push_back({covered, end - covered});
        };
        for (; fragment != layout.fragments.end() && fragment->address < range_end; ++fragment) {
            close_gap(fragment->address);
            previous = &*fragment;
            covered = fragment->end();
        }
        close_gap(range_end);
        if (previous) previous->slack = slack_after(file, range_end);
    }
}

}  // namespace

CodeLayout find_fragments(const binary::ElfFile& file, const std::vector<binary::Symbol>& symbols) {
    CodeLayout layout;
    find_code_ranges(file, layout);
    add_described(file, layout);
    add_named(symbols, layout);
    find_gaps(file, layout);
    return layout;
}

}  // namespace luge::patch
