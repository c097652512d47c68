// The names that the program gives to its phases and events. They are never freed, and finding or adding one
// takes no lock.
#pragma once

#include "channel/record.h"
#include "luge/luge.h"
#include "runtime/connection.h"

namespace luge::runtime {

struct Text {
    const char* bytes;
    size_t size;
};

Text text_of(const char* text);
// The text, cut to LUGE_MAX_KEY_BYTES.
Text key_of(const char* text);

inline luge_value_t text_value(Text text) {
    luge_value_t value = luge_bytes(text.bytes, text.size);
    value.type = LUGE_TEXT;
    return value;
}

// A field of a typed event, stored as a byte for its type, a byte for the size of its name, and the name.
struct Field {
    const char* bytes;

    luge_value_type_t type() const { return static_cast<luge_value_type_t>(bytes[0]); }
    Text name() const { return {bytes + 2, static_cast<uint8_t>(bytes[1])}; }
    Field next() const { return {name().bytes + name().size}; }
};

// A label's group, text and fields follow this struct in memory.
struct Label {
    std::atomic<uint32_t> ids[kMaxConnections];  // by connection; 0 until that recorder has been told
    luge_tracer_t tracer;                        // the only tracer that a private label is for, or 0
    uint32_t number;                             // a private label's function id in OTF
    uint32_t hash;
    Label* next;  // in its bucket, or among the private ones
    channel::LabelSort sort;
    uint8_t group_size;
    uint8_t field_count;
    uint16_t text_size;

    Text group() const { return {reinterpret_cast<const char*>(this + 1), group_size}; }
    Text text() const { return {group().bytes + group_size, text_size}; }
    Field first_field() const { return {text().bytes + text_size}; }
};

struct LabelKey {
    channel::LabelSort sort;
    Text text;
    Text group = {"", 0};                  // at most LUGE_MAX_KEY_BYTES, like the name of a field
    const luge_field_t* fields = nullptr;  // at most LUGE_MAX_FIELDS
    size_t field_count = 0;
};

// find_label() and make_private_label() return null only if there is no memory.
Label* find_label(LabelKey key);
Label* make_private_label(LabelKey key, luge_tracer_t tracer, uint32_t number);

// Call it when a connection has been closed, since the next one with its index knows none of the ids.
void forget_label_ids(unsigned connection_index);

}  // namespace luge::runtime
