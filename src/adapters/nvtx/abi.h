// What NVTX 3 and an injection library pass to each other.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum PayloadType {
    payload_uint64 = 1,
    payload_int64,
    payload_double,
    payload_uint32,
    payload_int32,
    payload_float
};
enum MessageType { message_narrow = 1, message_wide, message_registered };

struct Attributes {
    uint16_t version, size;
    uint32_t category;
    int32_t color_type;
    uint32_t color;
    int32_t payload_type;
    union {
        uint64_t uint64;
        int64_t int64;
        double real64;
        uint32_t uint32;
        int32_t int32;
        float real32;
    } payload;
    int32_t message_type;
    const void* message;
};
_Static_assert(offsetof(struct Attributes, payload) == 24 && sizeof(struct Attributes) == 48,
               "NVTX's layout");

// What a push or a pop returns in place of a level.
enum { level_error = -1, level_untracked = -2 };

enum { callbacks_table_id = 1 };
enum Module { module_core = 1, module_domains = 5 };

typedef void (*Callback)(void);

struct CallbacksTable {
    size_t size;
    // Gives the addresses of a module's function pointers, by their ids. Returns 0 for failure.
    int (*find_slots)(enum Module module, Callback*** slots, unsigned* count);
};
