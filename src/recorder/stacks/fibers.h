// The stacks of one process, and which of them a jump of the stack pointer has landed on.
//
// A fiber made by makecontext has known bounds. Any other is inferred: a switch that lands on no known stack
// has started one, and it is found again by the stack pointer at which it was parked.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "channel/probe.h"
#include "recorder/stacks/stack_builder.h"

namespace luge::recorder {

struct Stack {
    enum class Origin : uint8_t { kThread, kDeclared, kInferred };

    Origin origin;
    uint64_t high;
    std::optional<trace::StackId> id;  // a fiber gets one when it first runs
    uint64_t parked_at = 0;            // the stack pointer when a thread last switched away from it
    ParkedFrames parked;
    uint64_t low = 0;  // known only for a declared stack
};

struct StackJump {
    uint64_t from = 0;
    uint64_t to = 0;
    channel::Leaving leaving = channel::Leaving::kForGood;
};

class Fibers {
public:
    using StackPtr = std::shared_ptr<Stack>;

    // Adds a stack with known bounds, and forgets the stacks that were in that memory.
    void declare(uint64_t low, uint64_t high);
    // Whether the jump plainly stays on the running stack. Changes nothing, so workers may ask in parallel.
    bool stays_on(const Stack& running, StackJump jump) const;
    // The stack that runs after the jump; `own` is that of the thread. `running` is taken to be parked.
    StackPtr land(const StackPtr& running, const StackPtr& own, StackJump jump);

    // The fibers whose open calls can never return, because their memory has a new use.
    std::vector<StackPtr> take_abandoned();
    void abandon_all();
    // For the child of a fork: the same bounds, with no frames.
    Fibers without_frames() const;

private:
    StackPtr declared_at(uint64_t address) const;
    void forget_overrun(const Stack& running, StackJump jump);
    StackPtr find(const StackPtr& running, const StackPtr& own, StackJump jump);

    std::map<uint64_t, StackPtr> declared_;  // by their low ends
    std::map<uint64_t, StackPtr> inferred_;  // only parked ones, by their `parked_at`
    std::vector<StackPtr> abandoned_;
};

}  // namespace luge::recorder
