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
    kExit,      // Before a `ret`, or a jump to code that is no known function. Payload: the function's id,
                // in place of which the record has the return address.
    kEnter,     // Before a function's first instruction. Payload: its id.
    kTailCall,  // Before a direct jump to a function of the same module. Payload: the id of the callee.
    kJump,      // Before a jump that may leave the function: an indirect one, or one to the PLT. Payload:
                // the address that it goes to (for the PLT, what the slot in the GOT holds).
    kLeave,     // Before an instruction that loads the stack pointer from elsewhere. Payload: a Leaving.
    kLand,      // After that instruction. Payload: 0.
    kHook,      // At the entry or an exit of a function that the runtime hooks. Payload: hook_payload().
};
inline constexpr unsigned kProbeKinds = 7;
// A *routine* is the runtime's code that a probe calls. Routines 0 to 6 serve the kinds of Probe, by their
// numbers. The recorder redirects probes to the next three, which no plan uses: kCaptureRoutine records a
// captured call (see captured_call.h); kRootEnterRoutine is the kEnter of a function that --inside names; and
// kOutsideEnterRoutine is a kEnter that ignores calls from the function's own module.
inline constexpr unsigned kCaptureRoutine = 7;
inline constexpr unsigned kRootEnterRoutine = 8;
inline constexpr unsigned kOutsideEnterRoutine = 9;
// Times a chosen call. Only the counting code shown below calls it. Payload: COUNTER or NO_COUNTER.
inline constexpr unsigned kChooseRoutine = 10;
// kCaptureRoutine for a lock or a wake-up of the C library, which returns at once if no thread waits or is
// about to. Only there does a routine change the flags and %r11, which mean nothing to those functions'
// callers.
inline constexpr unsigned kContendedRoutine = 11;
inline constexpr unsigned kRoutines = 12;

// Whether a thread that switches stacks will come back.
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
//     mov  %fs:SLOT, %reg                       never null
//     mov  kCountersOffset(%reg), %reg
//     (if %reg is null, call kChooseRoutine with NO_COUNTER instead)
//     decl COUNTDOWN(%reg)                      one instruction, so a signal handler cannot split it
//     (if that is negative, call kChooseRoutine with COUNTER instead)
//     movq $COUNTER, kLastCountedOffset(%reg)   tells where the thread was if it crashes
//
// A call that takes the routine is a chosen call, which is timed. The probe of each exit lies behind a
// filter, which lets only chosen calls through:
//
//     cmp  %rsp, %fs:CHOSEN                     the stack pointer of the innermost one, or 0
//     je   probe
//     (or the same in %rcx, where the flags must stay as they are)
inline constexpr uint8_t kCountersOffset = 16;
inline constexpr int8_t kLastCountedOffset = -8;

// One of the 32-bit fields of counting code and exit filters, named in capitals above. The runtime fills them
// in before it makes the code reachable.
struct DemotionField {
    enum class Kind : uint32_t {
        kSlot,
        kCountdown,
        kCounter,    // the index of the function's counter, plus one
        kNoCounter,  // the same number, negated
        kChosen,
        // Of patch/x86_64/heap_filter.h, filled in when the stubs are mapped.
        kBytesToSample,
        kSampledLow,  // the halves of an address
        kSampledHigh,
    };

    uint32_t stub_offset;
    Kind kind;
};

}  // namespace luge::channel
