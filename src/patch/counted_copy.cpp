#include "patch/counted_copy.h"

#include <algorithm>

namespace luge::patch {
namespace {

// Every function has a copy, whether or not it is ever demoted, and every process pays for their size.
constexpr uint32_t kMostBytesAhead = 192;
// Copying up to a jump that is no exit saves only the jump back.
constexpr uint32_t kMostBytesToAJump = 64;

}  // namespace

std::vector<uint32_t> choose_counted_copy(const FunctionCode& function, const Placement& placement) {
    const std::vector<Instruction>& code = function.code;
    const uint32_t entry = function.entry;
    auto bytes_through = [&](uint32_t index) { return code[index].end() - code[entry].address; };
    uint32_t end = entry;
    while (end < function.pieces.front().end && bytes_through(end) <= kMostBytesAhead) end++;

    // Both vectors are indexed by an instruction's distance from the entry.
    std::vector<bool> leads_out(end - entry);
    std::vector<bool> is_branched_to(end - entry);
    auto branch_ahead = [&](uint32_t index) {
        const uint32_t destination =
            code[index].is_direct_branch() && code[index].exit == Exit::kNone && !code[index].is_moved_sled
                ? function.destination_of(code[index])
                : kNowhere;
        return destination > index && destination < end && leads_out[destination - entry] ? destination
                                                                                          : kNowhere;
    };
    for (uint32_t index = end; index-- > entry;) {
        const Instruction& instruction = code[index];
        if (!instruction.reached || instruction.pinned || instruction.is_call()) continue;
        leads_out[index - entry] =
            instruction.exit != Exit::kNone || branch_ahead(index) != kNowhere ||
            (instruction.falls_through() ? index + 1 < end && leads_out[index + 1 - entry]
                                         : bytes_through(index) <= kMostBytesToAJump);
    }

    std::vector<uint32_t> copied;
    const uint32_t end_of_entry = placement.site_with(entry)->end;
    for (uint32_t index = entry; index < function.pieces.front().end; index++) {
        const bool is_fallen_into = !copied.empty() && copied.back() == index - 1 &&
                                    code[index - 1].reached && code[index - 1].falls_through() &&
                                    !code[index - 1].is_call();
        if (index >= std::max(end, end_of_entry) && !is_fallen_into) break;
        const PatchSite* site = is_fallen_into ? placement.site_with(index) : nullptr;
        const bool is_overwritten = index == entry || (site != nullptr && site->first != index);
        const bool is_wanted =
            index < end && leads_out[index - entry] && (is_fallen_into || is_branched_to[index - entry]);
        if (!is_overwritten && !is_wanted) continue;
        copied.push_back(index);
        if (const uint32_t destination = branch_ahead(index); destination != kNowhere)
            is_branched_to[destination - entry] = true;
    }
    return copied;
}

}  // namespace luge::patch
