// Each probe point gets the first of these that works:
//   1. five bytes in place, with the padding that follows;
//   2. a short jump to an island in padding nearby;
//   3. the same, with the island in the room that displacing a longer run leaves, here or in a neighbour;
//   4. any of those, in a patch site across branch targets, with the branches to them displaced too.
// A return that still has no room stays as it is, and everything that leads to it is displaced instead.
#include "patch/patch_sites.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "patch/x86_64/jumps.h"

namespace luge::patch {
namespace {

using Form = PatchSite::Form;

constexpr uint32_t kMostInstructionsBefore = 6;
constexpr size_t kMostBranchesMoved = 64;
constexpr size_t kMostGuarded = 4;
constexpr size_t kMostJumpsGuarded = 16;
constexpr uint32_t kHostSize = 2 * kJumpSize;

class Placer {
public:
    Placer(const CodeMap& map, const FunctionCode& function, Tactics tactics, Placer* lender = nullptr)
        : map_(map), function_(function), code_(function.code), tactics_(tactics), lender_(lender) {}

    // Lets a lender's Placer start from the sites that the lender has already, and hand them back.
    Placement& placement() { return state_; }

    Placement run(ProbePoints points) {
        // A branch back to the entry is a loop, and must miss the entry's probe.
        if (points.entry &&
            !(cover(function_.entry) && (!code_[function_.entry].branched_to || redirect(function_.entry))))
            return {.failure = SkipReason::kNoRoomAtEntry};
        for (uint32_t index = 0; index < code_.size(); index++) {
            bool needs_probe = (points.exits && code_[index].exit != Exit::kNone) ||
                               code_[index].stack_switch != Switch::kNone || code_[index].is_moved_sled;
            if (needs_probe && !cover(index)) return {.failure = SkipReason::kNoRoomAtExit};
        }
        for (uint32_t index : points.own_calls)
            if (!attempt([&] { return hook_own_call(index); }) && tactics_ != Tactics::kAll)
                return {.failure = SkipReason::kNoRoomAtExit};
        for (uint32_t index : points.increments) {
            if (attempt([&] { return cover(index); }))
                state_.increments.push_back(index);
            else if (tactics_ != Tactics::kAll)
                return {.failure = SkipReason::kNoRoomAtExit};
        }
        return std::move(state_);
    }

private:
    struct Candidate {
        uint32_t first;
        uint32_t end;
        uint32_t cost;
    };

    bool cover(uint32_t point) {
        return cover_directly(point) || (tactics_ == Tactics::kAll && cover_across_targets(point));
    }

    bool cover_directly(uint32_t point) {
        if (state_.site_with(point)) return true;
        if (std::vector<Candidate> found = candidates(point, kJumpSize, false); !found.empty()) {
            add_in_place(found.front());
            return true;
        }
        if (tactics_ != Tactics::kAll) return false;
        if (extend_earlier_site(point, false)) return true;
        return std::ranges::any_of(candidates(point, kShortJumpSize, false), [&](const Candidate& candidate) {
            return attempt([&] { return add_with_island(candidate); });
        });
    }

    bool cover_across_targets(uint32_t point) {
        if (is_only_branched_to(point) && attempt([&] { return detach(point); })) return true;
        if (attempt([&] { return extend_earlier_site(point, true); })) return true;
        for (uint32_t size : {kJumpSize, kShortJumpSize}) {
            for (const Candidate& candidate : candidates(point, size, true)) {
                if (attempt([&] {
                        if (size == kJumpSize) add_in_place(candidate);
                        return (size == kJumpSize || add_with_island(candidate)) &&
                               redirect_inside(candidate);
                    }))
                    return true;
            }
        }
        return attempt([&] { return guard(point); });
    }

    bool detach(uint32_t point) {
        add({point, point + 1, Form::kDetached}, 0);
        return redirect(point);
    }

    // The instruction stays in place. All that leads to it is displaced, and so passes the hook in its stub.
    bool hook_own_call(uint32_t point) {
        if (point <= function_.entry || code_[point].anchored) return false;
        const Instruction& before = code_[point - 1];
        const bool falls_in = before.reached && !before.last && before.falls_through();
        state_.own_calls.push_back(point);
        return !(falls_in && before.pinned) && detach(point) && (!falls_in || cover(point - 1));
    }

    // The last resort, for a return with no room that a table leads to: all that comes just before it is
    // displaced, and the function's indirect jumps compare their target with its address.
    bool guard(uint32_t point) {
        if (code_[point].flow != Flow::kReturn || point <= function_.entry ||
            state_.guarded.size() >= kMostGuarded)
            return false;
        const Instruction& before = code_[point - 1];
        bool falls_in = before.reached && !before.last && before.falls_through();
        auto jumps = static_cast<size_t>(std::ranges::count(code_, Flow::kIndirectJump, &Instruction::flow));
        if (jumps == 0 || jumps > kMostJumpsGuarded || (falls_in && before.is_call())) return false;
        state_.guarded.push_back(point);
        if (!detach(point) || (falls_in && !cover(point - 1))) return false;
        for (uint32_t index = 0; index < code_.size(); index++)
            if (code_[index].flow == Flow::kIndirectJump && !cover(index)) return false;
        return true;
    }

    // A site that has its jump to a stub already can take more instructions at its end, whatever its form.
    bool extend_earlier_site(uint32_t point, bool across_targets) {
        for (uint32_t index = point; index > 0 && point - index <= kMostInstructionsBefore; index--) {
            if (!can_displace(index) || code_[index].is_call() || !joins(index, across_targets)) break;
            const PatchSite* earlier = state_.site_with(index - 1);
            if (!earlier) continue;
            if (earlier->form == Form::kDetached) break;
            PatchSite longer = *earlier;
            longer.end = point + 1;
            add(longer, 0);
            return redirect_inside({index - 1, longer.end, 0});
        }
        return false;
    }

    // Undoes what the action has placed, if it fails.
    template <typename Action>
    bool attempt(Action action) {
        Placement before = state_;
        if (action()) return true;
        state_ = std::move(before);
        return false;
    }

    bool is_only_branched_to(uint32_t index) const {
        const Instruction& point = code_[index];
        if (index <= function_.entry || point.pinned || point.falls_through() || !point.branched_to)
            return false;
        const Instruction& before = code_[index - 1];
        // A call that is made with a frame cannot return to an instruction that has none, so its callee never
        // returns. If that were wrong, the only harm would be a missed probe.
        if (before.is_call() && !before.frameless && point.frameless)
            return !map_.has(point.address, kAnyReference);
        return !point.anchored && (before.last || !before.reached || !before.falls_through());
    }

    bool redirect_inside(const Candidate& candidate) {
        for (uint32_t index = candidate.first + 1; index < candidate.end; index++)
            if (code_[index].branched_to && !redirect(index)) return false;
        return true;
    }

    bool redirect(uint32_t destination) {
        if (state_.is_redirected(destination)) return true;
        state_.redirected.insert(std::ranges::lower_bound(state_.redirected, destination), destination);
        if (branches_.empty()) {
            for (uint32_t index = 0; index < code_.size(); index++)
                if (code_[index].is_direct_branch())
                    branches_.emplace_back(function_.destination_of(code_[index]), index);
            std::ranges::sort(branches_);
        }
        std::span<const Branch> sources(std::ranges::lower_bound(branches_, destination, {}, &Branch::first),
                                        std::ranges::upper_bound(branches_, destination, {}, &Branch::first));
        return sources.size() <= kMostBranchesMoved &&
               std::ranges::all_of(sources, [&](Branch branch) { return cover_directly(branch.second); });
    }

    // Whether a site that holds the instruction before `index` can hold this one too.
    bool joins(uint32_t index, bool across_targets) const {
        if (index >= code_.size()) return false;
        const Instruction& before = code_[index - 1];
        const Instruction& next = code_[index];
        if (before.last || before.is_call() || next.anchored || index == function_.entry) return false;
        if (!next.reached && !across_targets) return false;
        return across_targets || !next.branched_to || state_.is_redirected(index);
    }

    bool can_displace(uint32_t index) const {
        const Instruction& instruction = code_[index];
        if (const PatchSite* site = state_.site_with(index))
            return site->form == Form::kJump && site->hosted_bytes == 0;
        if (instruction.reached) return !instruction.pinned;
        return instruction.is_filler() &&
               spare_run(instruction.address, instruction.size) == instruction.size;
    }

    uint32_t spare_run(uint32_t address, uint32_t most) const {
        uint32_t size = 0;
        while (size < most && map_.has(address + size, kSpare)) size++;
        if (size == 0) return 0;
        for (CodeRange range : state_.borrowed)
            if (range.address < address + size && address < range.address + range.size)
                size = std::max(range.address, address) - address;
        return size;
    }

    uint32_t size_of(uint32_t first, uint32_t end) const {
        return code_[end - 1].end() - code_[first].address;
    }

    bool has_room(uint32_t first, uint32_t end, uint32_t needed) const {
        uint32_t size = size_of(first, end);
        if (size >= needed) return true;
        return !code_[end - 1].is_call() && spare_run(code_[end - 1].end(), needed - size) == needed - size;
    }

    // The call of the stub comes first, so nothing before the original call may leave the site.
    bool suits_call(uint32_t first, uint32_t end) const {
        return size_of(first, end) <= kLongestInstruction &&
               std::all_of(&code_[first], &code_[end - 1], [](const Instruction& instruction) {
                   return instruction.flow == Flow::kNext || instruction.flow == Flow::kNop;
               });
    }

    // The possible sites of `needed` bytes around a point: the shortest for each start, the cheapest first.
    std::vector<Candidate> candidates(uint32_t point, uint32_t needed, bool across_targets) const {
        std::vector<Candidate> found;
        for (uint32_t first = point; point - first <= kMostInstructionsBefore && can_displace(first);
             first--) {
            const PatchSite* joined = state_.site_with(first);
            if (joined) first = joined->first;
            if (code_[first].reached)
                if (auto candidate = grow(first, point + 1, needed, across_targets))
                    found.push_back(*candidate);
            if (joined || first == 0 || !joins(first, across_targets)) break;
        }
        std::ranges::stable_sort(found, {}, &Candidate::cost);
        return found;
    }

    std::optional<Candidate> grow(uint32_t first, uint32_t end, uint32_t needed, bool across_targets) const {
        while (!has_room(first, end, needed)) {
            if (!joins(end, across_targets) || !can_displace(end)) return std::nullopt;
            const PatchSite* joined = state_.site_with(end);
            end = joined ? joined->end : end + 1;
        }
        // A site that hosts an island or starts with a short jump cannot have Form::kCall. Its stub imitates
        // the call with a push and a jump, so the processor mispredicts the callee's return.
        bool mispredicts = code_[end - 1].is_call() && needed != kJumpSize;
        if (code_[end - 1].is_call() && !mispredicts && !suits_call(first, end)) return std::nullopt;

        // The best site is small, leaves padding for islands, and can be undone with one store.
        uint32_t cost = end - first + (in_one_line(code_[first].address, needed) ? 0 : 4);
        if (size_of(first, end) < needed) cost += 6;
        if (mispredicts) cost += 32;
        for (uint32_t index = first; index < end; index++) {
            if (state_.site_with(index)) cost += 1;
            if (code_[index].flow == Flow::kBranch || code_[index].is_call()) cost += 2;
            if (index != first && code_[index].branched_to) cost += 16;
        }
        return Candidate{first, end, cost};
    }

    void add(const PatchSite& site, uint32_t overwritten) {
        std::vector<PatchSite>& sites = state_.sites;
        auto from = std::ranges::lower_bound(sites, site.first, {}, &PatchSite::first);
        auto to = std::ranges::lower_bound(sites, site.end, {}, &PatchSite::first);
        sites.insert(sites.erase(from, to), site);
        for (uint32_t index = site.first; index < site.end; index++)
            if (!code_[index].reached) state_.borrowed.push_back({code_[index].address, code_[index].size});
        if (uint32_t size = size_of(site.first, site.end); size < overwritten)
            state_.borrowed.push_back({code_[site.end - 1].end(), overwritten - size});
    }

    void add_in_place(const Candidate& candidate) {
        add({candidate.first, candidate.end, code_[candidate.end - 1].is_call() ? Form::kCall : Form::kJump},
            kJumpSize);
    }

    bool add_with_island(const Candidate& candidate) {
        add({candidate.first, candidate.end, Form::kShortJump}, kShortJumpSize);
        uint32_t origin = code_[candidate.first].address + kShortJumpSize;
        uint32_t low = origin - std::min(origin, kShortJumpBack);
        uint32_t high = origin + kShortJumpForward;
        std::optional<uint32_t> island = island_in_padding(low, high);
        if (!island) island = island_in_site(low, high);
        if (!island && add_host(candidate.first, low, high)) island = island_in_site(low, high);
        if (!island && lender_ != nullptr) island = lender_->lend_island(low, high);
        if (!island) return false;
        std::ranges::lower_bound(state_.sites, candidate.first, {}, &PatchSite::first)->island = *island;
        return true;
    }

    std::optional<uint32_t> lend_island(uint32_t low, uint32_t high) {
        std::optional<uint32_t> island = island_in_site(low, high);
        const auto near = std::ranges::find_if(
            code_, [&](const Instruction& instruction) { return instruction.address - low <= high - low; });
        // The lender must take no more padding: the borrower's unfinished placement may have taken the same.
        const size_t borrowed = state_.borrowed.size();
        if (!island && near != code_.end() && attempt([&] {
                return add_host(near - code_.begin(), low, high) && state_.borrowed.size() == borrowed;
            }))
            island = island_in_site(low, high);
        return island;
    }

    // Takes the end of a run of padding, because a site just before the run may yet need its start.
    std::optional<uint32_t> island_in_padding(uint32_t low, uint32_t high) {
        for (uint32_t address = high; address > low; address--) {
            if (map_.has(address, kSled) || map_.has(address + kJumpSize - 1, kSled)) continue;
            if (spare_run(address, kJumpSize) < kJumpSize) continue;
            state_.borrowed.push_back({address, kJumpSize});
            return address;
        }
        return std::nullopt;
    }

    std::optional<uint32_t> island_in_site(uint32_t low, uint32_t high) {
        for (PatchSite& site : state_.sites) {
            uint32_t address = code_[site.first].address + kJumpSize + site.hosted_bytes;
            if (site.form != Form::kJump || address < low || address > high ||
                address + kJumpSize > code_[site.end - 1].end() || map_.has(code_[site.first].address, kSled))
                continue;
            site.hosted_bytes += kJumpSize;
            return address;
        }
        return std::nullopt;
    }

    // Displaces a run near `point` that is long enough for its own jump and for an island.
    bool add_host(uint32_t point, uint32_t low, uint32_t high) {
        std::optional<Candidate> best;
        uint32_t reach = kShortJumpBack + kJumpSize;
        for (uint32_t first = point - std::min(point, reach);
             first < std::min<size_t>(code_.size(), point + reach); first++) {
            uint32_t island = code_[first].address + kJumpSize;
            if (island < low || island > high || !code_[first].reached || !can_displace(first) ||
                map_.has(code_[first].address, kSled))
                continue;
            const PatchSite* joined = state_.site_with(first);
            if (joined && joined->first != first) continue;
            auto host = grow(first, joined ? joined->end : first + 1, kHostSize, false);
            if (host && size_of(host->first, host->end) >= kHostSize && (!best || host->cost < best->cost))
                best = host;
        }
        if (best) add({best->first, best->end, Form::kJump}, kJumpSize);
        return best.has_value();
    }

    using Branch = std::pair<uint32_t, uint32_t>;  // destination and source

    const CodeMap& map_;
    const FunctionCode& function_;
    const std::vector<Instruction>& code_;
    Tactics tactics_;
    Placer* lender_;
    Placement state_;
    std::vector<Branch> branches_;
};

}  // namespace

const PatchSite* Placement::site_with(uint32_t index) const {
    auto found = std::ranges::upper_bound(sites, index, {}, &PatchSite::end);
    return found != sites.end() && found->first <= index ? &*found : nullptr;
}

bool Placement::is_redirected(uint32_t index) const { return std::ranges::binary_search(redirected, index); }

Placement place_patch_sites(CodeMap& map, const FunctionCode& function, ProbePoints points, Tactics tactics,
                            const Lender* lender) {
    std::optional<Placer> lending;
    if (lender != nullptr) lending.emplace(map, lender->function, tactics).placement() = lender->placement;
    Placement placement = Placer(map, function, tactics, lending ? &*lending : nullptr).run(points);
    if (lending && placement.failure == SkipReason::kNone)
        lender->placement = std::move(lending->placement());
    for (CodeRange range : placement.borrowed)
        for (uint32_t offset = 0; offset < range.size; offset++) map.unmark(range.address + offset, kSpare);
    return placement;
}

}  // namespace luge::patch
