// NVTX's domains, with their registered strings and the names of their categories. None is ever freed.
#pragma once

#include <luge/luge.h>

struct Domain {
    struct Domain* next;
    unsigned number;  // from 0, in the order of creation
    struct Category* _Atomic categories;
    char group[LUGE_MAX_KEY_BYTES + 1];
};

struct RegisteredString {
    const luge_phase_t* phase;
    const struct Domain* domain;
    char text[];
};

// A null handle stands for the default domain.
struct Domain* domain_of(struct Domain* handle);

// Equal names give the same object. These return null for a null name, or when there is no memory.
struct Domain* create_domain(const char* name);
const struct RegisteredString* register_string(struct Domain* handle, const char* text);

void name_category(struct Domain* handle, uint32_t number, const char* name);
// Its name if it has one, and else its number.
luge_value_t category_value(const struct Domain* domain, uint32_t number);
