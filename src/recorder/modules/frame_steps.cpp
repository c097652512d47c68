#include "recorder/modules/frame_steps.h"

#include <dwarf.h>

#include <algorithm>
#include <utility>

#include "binary/byte_reader.h"
#include "binary/frame_rules.h"

namespace luge::recorder {
namespace {

using binary::FrameRegisters;
using channel::FrameStep;
using Base = FrameStep::Base;
using Kind = binary::RegisterRule::Kind;

constexpr uint32_t kFramePointer = 6;
constexpr int64_t kWord = 8;
constexpr FrameStep kEnd{.base = Base::kOutermost};

// gcc has such a frame where it aligns the stack further, and also needs a frame pointer.
FrameStep step_of_expression(binary::Bytes expression) {
    binary::ByteReader code(expression, 0);
    if (code.read<uint8_t>() != DW_OP_breg6) return kEnd;
    const int64_t offset = code.read_sleb();
    if (code.read<uint8_t>() != DW_OP_deref || !code.ok() || !code.at_end() ||
        !std::in_range<int32_t>(offset))
        return kEnd;
    return {.offset = static_cast<int32_t>(offset), .base = Base::kSaved};
}

FrameStep step_of(const binary::UnwindRule& rule) {
    const binary::RegisterRule& address = rule.registers[FrameRegisters::kAddress];
    const binary::RegisterRule& pointer = rule.registers[kFramePointer];
    if (address.kind != Kind::kAtOffset || address.offset != -kWord) return kEnd;
    if (rule.row.base == binary::FrameRow::kComputed) return step_of_expression(rule.frame_expression);
    if ((rule.row.base != FrameRegisters::kStackPointer && rule.row.base != kFramePointer) ||
        rule.row.offset < kWord || !std::in_range<int32_t>(rule.row.offset))
        return kEnd;
    const bool is_saved =
        pointer.kind == Kind::kAtOffset && std::in_range<int16_t>(pointer.offset) && pointer.offset < -kWord;
    return {static_cast<int32_t>(rule.row.offset), static_cast<int16_t>(is_saved ? pointer.offset : 0),
            rule.row.base == kFramePointer ? Base::kFramePointer : Base::kStackPointer};
}

}  // namespace

std::vector<channel::FrameStepRow> read_frame_steps(const binary::ElfFile& file) {
    std::vector<binary::FrameDescription> descriptions = binary::read_unwind_table(file);
    std::ranges::sort(descriptions, {}, &binary::FrameDescription::address);
    std::vector<channel::FrameStepRow> rows;
    auto add = [&](uint64_t address, FrameStep step) {
        if (address > UINT32_MAX) return;
        while (!rows.empty() && rows.back().address >= address) rows.pop_back();
        if (rows.empty() || rows.back().step != step) rows.push_back({static_cast<uint32_t>(address), step});
    };
    for (const binary::FrameDescription& description : descriptions) {
        if (description.signal_frame)
            add(description.address, {.base = Base::kSignal});
        else
            visit_unwind_rules(description,
                               [&](const binary::UnwindRule& rule) { add(rule.row.address, step_of(rule)); });
        add(description.address + description.size, {});
    }
    return rows;
}

}  // namespace luge::recorder
