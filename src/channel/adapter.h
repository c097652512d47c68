// Adapters: libraries of Luge's that are loaded into a program only when it uses their interface, such as
// MPI.
//
// Some interfaces load a tool that a variable names, and the runtime answers for that variable. For the
// others, hooks at the library's functions lead to the adapter's wrappers, and the first one that is reached
// loads it.
#pragma once

#include <cstdint>

namespace luge::channel {

inline constexpr uint32_t kMaxAdapters = 16;

struct Adapter {
    char variable[32];  // the environment variable that loads it, or empty
    char path[992];     // empty if the adapter is not to be loaded
};

// The id of a hook is a channel::Hook, or else it has this bit and names an adapter and the address of a
// wrapper in that adapter's file.
inline constexpr uint32_t kWrapperHook = 1 << 30;
inline constexpr uint32_t kMaxWrapperAddress = (1 << 24) - 1;

constexpr uint32_t wrapper_hook(uint32_t adapter, uint32_t address) {
    return kWrapperHook | adapter << 24 | address;
}
constexpr bool is_wrapper_hook(uint32_t hook) { return hook >= kWrapperHook; }
constexpr uint32_t wrapper_adapter(uint32_t hook) { return (hook >> 24) % kMaxAdapters; }
constexpr uint32_t wrapper_address(uint32_t hook) { return hook & kMaxWrapperAddress; }

// The text of a label of LabelSort::kAdapters starts with this, the source file and then the name.
struct [[gnu::packed]] AdapterName {
    uint64_t code;  // an address in the program that the name is about, or 0
    uint32_t line;
    uint16_t file_size;
    uint8_t kind;  // this and the following fields have the numbers of the trace's format
    uint8_t role;
    uint8_t meaning;
    uint8_t collective;
};

// A kEvents message is the stack pointer at the entry of the wrapped call, or 0, and then events of one
// moment. Each is an AdapterEvent, and a note as the trace's format has it: the arguments of a start or an
// instant, or the result of a stop.
struct [[gnu::packed]] AdapterEvent {
    uint32_t label_payload;
    uint16_t note_size;
};

struct Rank {
    int32_t rank;
    int32_t ranks;
};

struct GapReport {
    uint64_t lost_events;
};

}  // namespace luge::channel
