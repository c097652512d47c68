// What the planner keeps of each instruction. A large program has millions, so the struct is small.
#pragma once

#include <cstdint>

namespace luge::patch {

enum class Flow : uint8_t {
    kNext,
    kNop,
    kBreakpoint,  // also used as padding
    kStop,        // always faults
    kReturn,
    kJump,
    kBranch,  // conditional
    kIndirectJump,
    kCall,
    kIndirectCall,
};

// What `target` is, in an instruction that is not a direct branch or call.
enum class Reference : uint8_t {
    kNone,
    kAddress,  // it only computes this address
    kMemory,   // it reads or writes there
    kTable,    // it indexes a table of pointers there
};

enum class Exit : uint8_t {
    kNone,
    kPlain,     // a return, or a jump to code that is no function
    kTailCall,  // to the function at `target`
    kImport,    // to the PLT entry at `target`
    kIndirect,  // only the target can tell
};

// What an instruction that loads the stack pointer from elsewhere does with the stack that it leaves.
enum class Switch : uint8_t {
    kNone,
    kForGood,   // abandons it, as longjmp does
    kToResume,  // has saved its stack pointer, as a switch between fibers does
    kBack,      // returns to the function's own frame, from a stack that it borrowed for a call
};

struct Instruction {
    // From the decoder:
    uint32_t address = 0;
    uint32_t target = 0;  // the address that it names: a direct branch's or call's, or as `reference` says
    uint8_t size = 0;
    uint8_t relative_at = 0;  // where a memory operand's displacement from the next instruction is, or 0
    Flow flow = Flow::kNext;
    Reference reference : 2 = Reference::kNone;
    bool pinned : 1 = false;     // it must run where it is
    bool is_marker : 1 = false;  // it does nothing but mark a target for indirect branches
    bool loads_stack_pointer : 1 = false;
    bool may_be_own_call : 1 = false;  // it makes a system call, or sets the thread pointer
    bool is_moved_sled : 1 = false;    // it starts a function's sled that is moved; see channel::MovedSled

    // From the analysis of its function:
    bool last : 1 = false;         // of its fragment
    bool reached : 1 = false;      // otherwise it is padding
    bool branched_to : 1 = false;  // by the function's own direct branches, which could be sent elsewhere
    bool anchored : 1 = false;     // control arrives at this very address by means that cannot be changed
    bool frameless : 1 = false;    // by the unwind rules, the return address is on top of the stack
    Exit exit = Exit::kNone;
    Switch stack_switch = Switch::kNone;

    uint32_t end() const { return address + size; }
    bool is_call() const { return flow == Flow::kCall || flow == Flow::kIndirectCall; }
    bool is_direct_branch() const { return flow == Flow::kJump || flow == Flow::kBranch; }
    // The large code model finds its tables like this, and never jumps there.
    bool takes_own_address() const { return reference == Reference::kAddress && target == address; }
    bool is_filler() const { return flow == Flow::kNop || flow == Flow::kBreakpoint; }
    bool falls_through() const {
        return flow != Flow::kStop && flow != Flow::kReturn && flow != Flow::kJump &&
               flow != Flow::kIndirectJump;
    }
};

}  // namespace luge::patch
