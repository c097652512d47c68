/* Gathers events and their values, in the form of the notes in docs/trace-format.md.
 * A value belongs to the event that was added last. Keys are short, and text is cut at 100 bytes. */
#ifndef LUGE_ADAPTERS_EVENTS_H
#define LUGE_ADAPTERS_EVENTS_H

/* NOLINTBEGIN(modernize-*): this is C */
#include <string.h>

#include "adapters/adapter.h"

#define LUGE_EVENT_HEAD 6 /* a channel::AdapterEvent */
#define LUGE_MOST_TEXT 100
#define LUGE_MOST_KEY 20 /* so that the size of any value fits one byte of a varint */

LUGE_INLINE void luge_events_clear(luge_events_t* events, uint64_t stack) {
    events->size = events->latest = 0;
    events->stack = stack;
}

/* Writes those so far, if half of the room is used. */
LUGE_INLINE void luge_events_add(luge_events_t* events, luge_name_t name, luge_use_t use) {
    if (__builtin_expect(events->size > LUGE_EVENTS_BYTES / 2, 0)) {
        luge_adapter_write(events);
        events->size = 0;
    }
    const uint64_t head = name << 2 | use;
    memcpy(events->bytes + events->size, &head, sizeof head);
    events->latest = events->size;
    events->size += LUGE_EVENT_HEAD;
}

/* Adds the key, the tag of a value's field, a varint and those bytes. */
LUGE_INLINE void luge_note_field(luge_events_t* events, const char* key, unsigned tag, uint64_t number,
                                 const char* bytes, size_t size) {
    const size_t key_size = strlen(key) < LUGE_MOST_KEY ? strlen(key) : LUGE_MOST_KEY;
    if (events->size + 15 + key_size + size > LUGE_EVENTS_BYTES) return;
    unsigned char* const event = events->bytes + events->latest;
    unsigned char* const start = events->bytes + events->size;
    unsigned char* end = start + 4 + key_size;
    start[0] = start[2] = 1 << 3 | 2;
    start[3] = (unsigned char)key_size;
    memcpy(start + 4, key, key_size); /* NOLINT(bugprone-not-null-terminated-result) */
    *end++ = (unsigned char)tag;
    for (; number >= 0x80; number >>= 7) *end++ = (unsigned char)(number | 0x80);
    *end++ = (unsigned char)number;
    if (size > 0) memcpy(end, bytes, size);
    end += size;
    start[1] = (unsigned char)(end - start - 2);
    const uint16_t note_size = (uint16_t)(end - event - LUGE_EVENT_HEAD);
    memcpy(event + 4, &note_size, sizeof note_size);
    /* Last, so that the next value need not read them back. */
    events->latest = (uint32_t)(event - events->bytes);
    events->size = (uint32_t)(end - events->bytes);
}

LUGE_INLINE void luge_note_int(luge_events_t* events, const char* key, int64_t value) {
    luge_note_field(events, key, 2 << 3, (uint64_t)value << 1 ^ (uint64_t)(value >> 63), NULL, 0);
}

LUGE_INLINE void luge_note_uint(luge_events_t* events, const char* key, uint64_t value) {
    luge_note_field(events, key, 3 << 3, value, NULL, 0);
}

LUGE_INLINE void luge_note_address(luge_events_t* events, const char* key, const void* address) {
    luge_note_field(events, key, 7 << 3, (uintptr_t)address, NULL, 0);
}

LUGE_INLINE void luge_note_text(luge_events_t* events, const char* key, const char* text) {
    const size_t size = strlen(text) < LUGE_MOST_TEXT ? strlen(text) : LUGE_MOST_TEXT;
    luge_note_field(events, key, 5 << 3 | 2, size, text, size);
}
/* NOLINTEND(modernize-*) */

#endif
