#include "recorder/modules/module_image.h"

#include <elf.h>
#include <sys/mman.h>

#include <algorithm>
#include <functional>
#include <set>

#include "channel/image.h"
#include "channel/layout.h"
#include "patch/x86_64/probe_fields.h"

namespace luge::recorder {
namespace {

using channel::CodeChange;
using channel::kPageSize;

// Lays arrays out one after the other, without copying them. They must outlive this.
class Layout {
public:
    explicit Layout(const channel::Image& header) { add_bytes(&header, sizeof header); }

    template <typename Array, typename T = Array::value_type>
    channel::ImageArray<T> add(const Array& elements) {
        static constexpr char kPadding[8] = {};
        add_bytes(kPadding, -size_ % sizeof kPadding);
        const channel::ImageArray<T> array{size_, static_cast<uint32_t>(elements.size())};
        add_bytes(elements.data(), elements.size() * sizeof(T));
        return array;
    }

    uint32_t size() const { return size_; }
    std::span<const std::string_view> pieces() const { return pieces_; }

private:
    void add_bytes(const void* bytes, size_t size) {
        if (size > 0) pieces_.emplace_back(static_cast<const char*>(bytes), size);
        size_ += size;
    }

    std::vector<std::string_view> pieces_;
    uint32_t size_ = 0;
};

channel::CodeSegment pages_of(const binary::Segment& segment) {
    auto start = static_cast<uint32_t>(segment.address / kPageSize * kPageSize);
    auto end = static_cast<uint32_t>((segment.address + segment.memory_size + kPageSize - 1) / kPageSize *
                                     kPageSize);
    const uint32_t protection = ((segment.flags & PF_X) != 0 ? PROT_EXEC : 0) |
                                ((segment.flags & PF_R) != 0 ? PROT_READ : 0) |
                                ((segment.flags & PF_W) != 0 ? PROT_WRITE : 0);
    return {start, end - start, protection};
}

std::vector<channel::CodeSegment> code_segments(const binary::ElfFile& file) {
    std::vector<channel::CodeSegment> code;
    for (const binary::Segment& segment : file.segments())
        if ((segment.flags & PF_X) != 0) code.push_back(pages_of(segment));
    return code;
}

// Has no size if no one segment holds all the entries.
channel::CodeSegment pages_of_sled_map(const binary::ElfFile& file,
                                       std::span<const channel::MovedSled> sleds) {
    for (const binary::Segment& segment : file.segments()) {
        auto holds = [&](const channel::MovedSled& sled) {
            return sled.entry >= segment.address &&
                   sled.entry + sizeof(int64_t) <= segment.address + segment.memory_size;
        };
        if (std::ranges::all_of(sleds, holds)) return pages_of(segment);
    }
    return {};
}

std::vector<channel::AddressRange> pages_changed_by(std::span<const CodeChange> changes,
                                                    uint32_t high_address) {
    std::vector<bool> is_changed(high_address / kPageSize + 1);
    for (const CodeChange& change : changes)
        if (change.in_stubs == 0) is_changed[change.address / kPageSize] = true;
    std::vector<channel::AddressRange> runs;
    for (uint32_t page = 0; page < is_changed.size(); page++) {
        if (!is_changed[page]) continue;
        if (page == 0 || !is_changed[page - 1]) runs.push_back({static_cast<uint32_t>(page * kPageSize), 0});
        runs.back().size += kPageSize;
    }
    return runs;
}

// The address ranges of the traced functions. Neighbours are joined, with the padding between them.
std::vector<channel::AddressRange> traced_code(const patch::ReadyPlan& plan,
                                               const std::vector<bool>& selected) {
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

channel::ChangeRun add_changes(std::vector<CodeChange>& to, patch::Slice slice,
                               const patch::ReadyPlan& plan) {
    std::span<const CodeChange> changes = slice.of(plan.changes);
    to.insert(to.end(), changes.begin(), changes.end());
    return {static_cast<uint32_t>(to.size() - slice.count), slice.count};
}

// Those of the functions still lack their changes.
std::vector<channel::Installation> installations_of(const patch::ReadyPlan& plan) {
    std::vector<channel::Installation> all;
    all.reserve(plan.functions.size() + plan.sled_changes.size());
    for (uint32_t index = 0; index < plan.functions.size(); index++) all.push_back({{}, index, index});
    for (uint32_t index = 0; index < plan.functions.size(); index++) {
        if (plan.functions[index].lender == 0) continue;
        channel::Installation& lender =
            all.at(std::ranges::lower_bound(plan.functions, plan.functions[index].lender, {},
                                            &patch::PlannedFunction::address) -
                   plan.functions.begin());
        lender.first_dependant = std::min(lender.first_dependant, index);
        lender.last_dependant = std::max(lender.last_dependant, index);
    }
    for (uint32_t sled = 0; sled < plan.sled_changes.size(); sled++) {
        const auto index = static_cast<uint32_t>(all.size());
        all.push_back({{sled, 1}, index, index});
    }
    return all;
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
        probe.set(channel::captured_payload(id, is_exit, found->second.shape),
                  found->second.shape < channel::kContendedShapes ? channel::kContendedRoutine
                                                                  : channel::kCaptureRoutine);
    else if (kind == channel::Probe::kEnter && std::ranges::binary_search(roots, probe.payload()))
        probe.set(id, channel::kRootEnterRoutine);
    else
        probe.set(id, probe.routine());
}

// A piece at a time, so that completing the probes takes no second copy of all the stubs.
bool write_stubs(const File& file, const patch::ReadyPlan& plan,
                 const std::function<void(const patch::ProbeFields&)>& complete) {
    constexpr size_t kPieceBytes = 256 << 10;
    std::string piece;
    auto field = plan.id_fields.begin();
    for (size_t start = 0; start < plan.stubs.size(); start += piece.size()) {
        const auto next = std::lower_bound(field, plan.id_fields.end(), start + kPieceBytes);
        const size_t end = next != plan.id_fields.end() ? *next : plan.stubs.size();
        piece.assign(reinterpret_cast<const char*>(plan.stubs.data()) + start, end - start);
        for (; field != next; ++field) complete({piece.data() + (*field - start), *field});
        if (!file.write(piece)) return false;
    }
    return true;
}

}  // namespace

std::optional<PlacedImage> add_image(ChannelFile& channel, const binary::ElfFile& file,
                                     const patch::ReadyPlan& plan, const std::vector<bool>& selected,
                                     std::span<const uint32_t> roots,
                                     const std::map<uint32_t, CapturingProbes>& captured,
                                     uint32_t first_function,
                                     std::span<const channel::FrameStepRow> frame_steps, bool is_allocator) {
    std::vector<CodeChange> install = plan.sled_changes;
    std::vector<CodeChange> silence;
    std::vector<CodeChange> demote;
    std::vector<channel::Demotion> demotions(plan.functions.size());
    std::vector<CodeChange> remove;
    std::vector<channel::ChangeRun> removals;
    std::vector<channel::Copy> copies;
    std::vector<channel::Installation> installations = installations_of(plan);
    for (std::vector<CodeChange>* changes : {&install, &demote, &remove})
        changes->reserve(plan.changes.size());
    std::set<uint32_t> lenders;
    for (size_t index = 0; index < plan.functions.size(); index++)
        if (selected[index] && plan.functions[index].lender != 0)
            lenders.insert(plan.functions[index].lender);
    for (size_t index = 0; index < plan.functions.size(); index++) {
        const patch::PlannedFunction& function = plan.functions[index];
        const bool is_needed = function.essential || function.has_sleds || lenders.contains(function.address);
        const bool traced = selected[index] && function.skipped == patch::SkipReason::kNone;
        if (traced || is_needed) {
            installations[index].changes = add_changes(install, function.install, plan);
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
    if (install.empty() && frame_steps.empty()) return PlacedImage();

    channel::Image header{
        .first_function = first_function,
        .low_address = static_cast<uint32_t>(file.low_address() / kPageSize * kPageSize),
        .high_address = static_cast<uint32_t>(std::min<uint64_t>(file.high_address(), UINT32_MAX)),
        .is_allocator = is_allocator};
    const std::vector<channel::CodeSegment> segments = code_segments(file);
    const std::vector<channel::AddressRange> pages = pages_changed_by(install, header.high_address);
    const std::vector<channel::AddressRange> traced = traced_code(plan, selected);
    const std::vector<channel::AddressRange> plt =
        sections_where(file, std::mem_fn(&binary::Section::is_plt));
    const std::vector<channel::AddressRange> slots =
        sections_where(file, [](const binary::Section& section) { return section.name == ".got"; });
    Layout layout(header);
    header.code_segments = layout.add(segments);
    header.patched_pages = layout.add(pages);
    header.stubs = layout.add(plan.stubs);
    header.relative_fields = layout.add(plan.relative_fields);
    header.absolute_fields = layout.add(plan.absolute_fields);
    header.unwind_rows = layout.add(plan.unwind_rows);
    header.islands = layout.add(plan.islands);
    header.install = layout.add(install);
    header.silence = layout.add(silence);
    header.moved_sleds = layout.add(plan.moved_sleds);
    header.sled_map = pages_of_sled_map(file, plan.moved_sleds);
    header.demote = layout.add(demote);
    header.demotion_fields = layout.add(plan.demotion_fields);
    header.demotions = layout.add(demotions);
    if (removals.empty() && !has_patchable_entries(file)) {
        header.traced_code = layout.add(traced);
        header.plt = layout.add(plt);
        header.bound_slots = layout.add(slots);
    }
    header.remove = layout.add(remove);
    header.removals = layout.add(removals);
    header.copies = layout.add(copies);
    header.installations = layout.add(installations);
    header.frame_steps = layout.add(frame_steps);

    auto write_piece = [&](const File& to, std::string_view piece) {
        if (static_cast<const void*>(piece.data()) != plan.stubs.data()) return to.write(piece);
        return write_stubs(to, plan, [&](const patch::ProbeFields& probe) {
            complete_probe(probe, roots, captured, first_function);
        });
    };
    const std::optional<uint32_t> page = channel.add_image(layout.size(), [&](const File& to) {
        return std::ranges::all_of(layout.pieces(), std::bind_front(write_piece, std::cref(to)));
    });
    if (!page) return std::nullopt;
    return PlacedImage{*page, static_cast<uint32_t>((layout.size() + kPageSize - 1) / kPageSize)};
}

}  // namespace luge::recorder
