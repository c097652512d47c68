// The index has one block with one column. For each listed block of events, that has varints: its index, the
// number of its names, and the step to each of them from the one before.
#include "analysis/block_names.h"

#include <algorithm>

#include "trace/block.h"
#include "trace/varint.h"

namespace luge::analysis {
namespace {

using trace::NameId;

constexpr std::string_view kEdition = "1";

bool has_any(std::span<const NameId> names, std::span<const uint8_t> wanted) {
    return std::ranges::any_of(names, [&](NameId name) { return wanted[name] != 0; });
}

}  // namespace

BlockNames::BlockNames(const trace::Trace& trace, uint64_t least_calls_for_index)
    : trace_(trace), lists_(trace.event_blocks.size()) {
    uint64_t calls = 0;
    for (const trace::Block& block : trace.event_blocks) calls += block.header.calls;
    if (calls < least_calls_for_index) return;
    const std::optional<std::vector<std::string>> blocks = file_.emplace(trace, "names", kEdition).load();
    if (!blocks || blocks->empty()) return;
    try {
        std::string storage;
        load(trace::unpack_column(std::string_view(blocks->front()).substr(sizeof(trace::BlockHeader)), 0,
                                  storage));
    } catch (const trace::DamagedBlock&) {
        lists_.assign(lists_.size(), std::nullopt);
    }
}

void BlockNames::load(std::string_view column) {
    for (trace::VarintReader numbers(column); numbers.remaining() > 0;) {
        std::vector<NameId>& names = lists_[numbers.read(lists_.size() - 1)].emplace();
        NameId name = 0;
        for (uint64_t left = numbers.read(); left > 0; left--)
            names.push_back(name += numbers.read(trace_.names.size() - 1 - name));
    }
}

void BlockNames::save() const {
    const std::scoped_lock lock(mutex_);
    if (!file_ || !has_grown_) return;
    std::string column;
    for (size_t index = 0; index < lists_.size(); index++) {
        const std::optional<std::vector<NameId>>& names = lists_[index];
        if (!names) continue;
        trace::append_varint(column, index);
        trace::append_varint(column, names->size());
        NameId previous = 0;
        for (NameId name : *names) trace::append_varint(column, name - std::exchange(previous, name));
    }
    std::string block;
    trace::append_block(block, {}, {{column}});
    file_->save(std::array{std::string_view(block)});
}

std::optional<bool> BlockNames::look_up(const trace::Block& block, std::span<const uint8_t> wanted) const {
    const std::scoped_lock lock(mutex_);
    const std::optional<std::vector<NameId>>& names = lists_[index_of(block)];
    return names ? std::optional(has_any(*names, wanted)) : std::nullopt;
}

bool BlockNames::has(const trace::Block& block, std::span<const uint8_t> wanted, trace::BlockReader& reader) {
    if (const std::optional<bool> known = look_up(block, wanted)) return *known;
    const std::span<const NameId> listed = reader.names(block);
    std::vector<NameId> names(listed.begin(), listed.end());
    std::ranges::sort(names);
    names.erase(std::ranges::unique(names).begin(), names.end());
    const std::scoped_lock lock(mutex_);
    has_grown_ = true;
    return has_any(lists_[index_of(block)].emplace(std::move(names)), wanted);
}

}  // namespace luge::analysis
