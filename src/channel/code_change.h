// The pieces of a probe plan, as the planner writes them and the runtime applies them.
//
// Addresses are those of the module's file. Stubs are laid out as if they were loaded at the module's
// address 0, so with `distance` = (address of the stubs) - (load bias of the module), a 32-bit displacement
// from the module to a stub needs `distance` added, and one from a stub to the module needs it subtracted.
#pragma once

#include <cstdint>

namespace luge::channel {

inline constexpr uint8_t kNoField = 0xff;

// Replaces up to eight bytes. A longer replacement is several changes, none of which splits a displacement.
struct CodeChange {
    uint32_t address;
    uint8_t size;
    uint8_t in_stubs;  // the change is to the stubs, and not to the module's own code
    // Where in `before` and in `after` a displacement from the module to a stub starts, or kNoField.
    uint8_t before_field;
    uint8_t after_field;
    uint8_t before[8];
    uint8_t after[8];
};

// From `stub_offset` up to the next row's, a thread is in the state that it would have in the original
// code just before the instruction at `address`, but for a stack pointer `stack_depth` bytes lower.
// The runtime makes unwind information from this when an unwinder asks for it.
struct UnwindRow {
    uint32_t stub_offset;
    uint32_t address;
    int16_t stack_depth;
    uint16_t is_copy;  // the row is the program's own instruction, so its time is not Luge's
};

// Where the stubs have the instruction at `address`, which a patch site has displaced.
struct Copy {
    uint32_t address;
    uint32_t stub_offset;
};

// An XRay sled whose copy in the stubs runs in its place. XRay's map is made to name the copy, so that XRay's
// runtime patches that, and never writes over a jump to a stub.
struct MovedSled {
    uint32_t address;
    uint32_t size;   // of the part that XRay's runtime writes to
    uint32_t entry;  // in the map; it starts with the distance from there to the sled, in 64 bits
    uint32_t stub_offset;
};

// Stubs are made writable in aligned steps of this size. Moved sleds lie in later steps than all that Luge
// changes, since XRay's runtime changes the protection of their pages too.
inline constexpr uint32_t kStubEditStep = 32 << 10;

// A jump to a stub that a two-byte jump leads to. It lies in the module, in padding or among displaced bytes,
// where the module's own unwind rules are wrong or missing. An unwinder that finds a thread exactly at
// `address` must be told that it is just before the instruction at `origin`, as with an UnwindRow of depth 0.
struct Island {
    uint32_t address;
    uint32_t origin;
};

}  // namespace luge::channel
