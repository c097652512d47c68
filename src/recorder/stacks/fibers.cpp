#include "recorder/stacks/fibers.h"

#include <algorithm>

namespace luge::recorder {
namespace {

using channel::Leaving;
using Origin = Stack::Origin;

// A switch lands this close to where the stack was parked, even if other code resumes it than parked it.
constexpr uint64_t kParkSlack = 128;
// A jump out of a handler on an alternate stack lands this close below the innermost frame that was seen.
constexpr uint64_t kUnseenFramesSize = 256 << 10;

bool is_near(uint64_t a, uint64_t b) { return a - b + kParkSlack <= 2 * kParkSlack; }

}  // namespace

void Fibers::declare(uint64_t low, uint64_t high) {
    if (low >= high) return;
    for (auto* stacks : {&declared_, &inferred_}) {
        auto stack = stacks->lower_bound(low);
        // An enclosing fiber stays: the new stack may be one of its local variables.
        if (stack != stacks->begin() && std::prev(stack)->second->high > low &&
            std::prev(stack)->second->high < high)
            stack--;
        while (stack != stacks->end() && stack->first < high) {
            if (!stack->second->parked.calls.empty()) abandoned_.push_back(stack->second);
            stack = stacks->erase(stack);
        }
    }
    declared_[low] = std::make_shared<Stack>(Stack{.origin = Origin::kDeclared, .high = high, .low = low});
}

Fibers::StackPtr Fibers::declared_at(uint64_t address) const {
    // The nearest stacks below may lie inside the one that holds the address.
    constexpr int kNestedStacks = 8;
    // The low end itself is the stack pointer of a function whose last local variable is the stack.
    auto stack = declared_.lower_bound(address);
    for (int tries = 0; tries < kNestedStacks && stack != declared_.begin(); tries++)
        if (address < (--stack)->second->high) return stack->second;
    return nullptr;
}

bool Fibers::stays_on(const Stack& running, StackJump jump) const {
    if (StackPtr declared = declared_at(jump.to)) return declared.get() == &running;
    if (running.origin == Origin::kDeclared) return false;
    if (jump.leaving == Leaving::kToResume) return jump.to - jump.from <= 8;
    auto parked = inferred_.upper_bound(jump.to);
    if (parked != inferred_.begin() && jump.to <= std::prev(parked)->second->high) return false;
    return jump.from <= jump.to && jump.to <= running.high;
}

// A fiber's stack may have been a local variable of a function that has since returned. That shows when the
// running stack has grown into it.
void Fibers::forget_overrun(const Stack& running, StackJump jump) {
    for (StackPtr declared; (declared = declared_at(jump.to)) && declared.get() != &running;) {
        auto is_inside = [&](uint64_t address) {
            return address > declared->low && address < declared->high;
        };
        const bool may_be_its_variable = running.origin != Origin::kThread && is_inside(running.high);
        if (may_be_its_variable ||
            !(is_inside(jump.from) || std::ranges::any_of(running.parked.calls, is_inside, &OpenCall::stack)))
            return;
        if (!declared->parked.calls.empty()) abandoned_.push_back(declared);
        declared_.erase(declared->low);
    }
}

Fibers::StackPtr Fibers::find(const StackPtr& running, const StackPtr& own, StackJump jump) {
    forget_overrun(*running, jump);
    if (stays_on(*running, jump)) return running;
    if (running != own && is_near(own->parked_at, jump.to)) return own;
    auto parked = inferred_.upper_bound(jump.to + kParkSlack);
    if (parked != inferred_.begin()) {
        parked--;
        bool within = jump.leaving == Leaving::kForGood && jump.to <= parked->second->high;
        if (within || is_near(parked->first, jump.to)) return inferred_.extract(parked).mapped();
    }
    if (StackPtr declared = declared_at(jump.to)) return declared;

    // Elsewhere on the thread's stack, unless this is a switch to a new fiber that is a local variable there.
    if (jump.leaving == Leaving::kForGood || running->origin == Origin::kDeclared) {
        uint64_t lowest = own->high;
        for (const OpenCall& call : own->parked.calls) lowest = std::min(lowest, call.stack);
        if (running != own) lowest = std::min(lowest, own->parked_at);
        if (jump.to <= own->high && jump.to + kUnseenFramesSize >= lowest) return own;
    }
    return std::make_shared<Stack>(Stack{.origin = Origin::kInferred, .high = jump.to + kParkSlack});
}

Fibers::StackPtr Fibers::land(const StackPtr& running, const StackPtr& own, StackJump jump) {
    StackPtr next = find(running, own, jump);
    if (next != running && running->origin == Origin::kInferred) {
        StackPtr& slot = inferred_[jump.from];
        if (slot && !slot->parked.calls.empty()) abandoned_.push_back(slot);
        slot = running;
    }
    return next;
}

std::vector<Fibers::StackPtr> Fibers::take_abandoned() { return std::exchange(abandoned_, {}); }

void Fibers::abandon_all() {
    for (auto* stacks : {&declared_, &inferred_}) {
        for (auto& [low, stack] : *stacks)
            if (!stack->parked.calls.empty()) abandoned_.push_back(stack);
    }
}

Fibers Fibers::without_frames() const {
    Fibers copy;
    for (const auto& [low, stack] : declared_) copy.declare(low, stack->high);
    return copy;
}

}  // namespace luge::recorder
