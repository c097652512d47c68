// What a stub and the runtime agree on: the kinds of probe, and how a stub reaches the routine of each.
//
// A probe changes no register, no flag and nothing in the red zone. On x86-64 it is:
//
//     lea  -128(%rsp), %rsp
//     push PAYLOAD                  only the low 32 bits count
//     call *ROUTINE(%rip)           returns with `ret $136`
//
// The routine records the stack pointer as it was before the `lea`.
#pragma once

#include <cstdint>

namespace luge::channel {

enum class Probe : uint8_t {
    kExit,      // Before a `ret`, or a jump to code that is no known function. Payload: the function's id.
    kEnter,     // Before a function's first instruction. Payload: its id.
    kTailCall,  // Before a direct jump to a function of the same module. Payload: the id of the callee.
    kJump,      // Before a jump that may leave the function: an indirect one, or one to the PLT. Payload:
                // the address that it goes to (for the PLT, what the slot in the GOT holds).
    kLeave,     // Before an instruction that loads the stack pointer from elsewhere. Payload: a Leaving.
    kLand,      // After that instruction. Payload: 0.
    kHook,      // At the entry or an exit of a function that the runtime watches. Payload: hook_payload().
};
inline constexpr unsigned kProbeKinds = 7;
// No plan uses these routines. The recorder sends the probes of a watched call to the first: see
// watched_call.h. The second is the kEnter of a function that --inside names, and the third is one that
// passes over the calls that come from the module itself.
inline constexpr unsigned kWatchedRoutine = 7;
inline constexpr unsigned kRootEnterRoutine = 8;
inline constexpr unsigned kOutsideEnterRoutine = 9;
inline constexpr unsigned kRoutines = 10;

enum class Leaving : uint32_t {
    kForGood,   // longjmp, an exception, setcontext
    kToResume,  // the code saved its stack pointer first, as a switch between fibers does
};

constexpr uint32_t hook_payload(uint32_t hook, bool at_exit) { return hook * 2 + (at_exit ? 1 : 0); }

// A module's stubs start with this many bytes in which the runtime puts the address of each routine, eight
// bytes for each, in order. The module's lowest address and its size follow.
inline constexpr uint32_t kRoutineTableSize = 128;

// A demoted function's entry counts, in place of its kEnter probe:
//
//     mov  %fs:THREAD_FIELD, %reg                  never null
//     mov  kCountersOffset(%reg), %reg
//     (if %reg is null, take the kEnter probe instead)
//     movq $PLACE_FIELD, kLastCountedOffset(%reg)  tells where the thread was if it crashes
//     incq COUNTER_FIELD(%reg)                     one instruction, so a signal handler cannot split it
//
// The runtime fills in the three 32-bit fields before it makes this code reachable.
inline constexpr uint8_t kCountersOffset = 16;
inline constexpr int8_t kLastCountedOffset = -8;
inline constexpr uint32_t kPlaceFieldBeforeCounterField = 7;

}  // namespace luge::channel
