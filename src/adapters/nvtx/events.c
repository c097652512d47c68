#include "events.h"

#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

#include "utf8.h"

// Later domains are recorded all the same, but their pushes and pops return no level.
enum { domains_with_levels = 64 };
static _Thread_local int depths[domains_with_levels];

// Not inlined, so that only wide text needs this much stack.
__attribute__((noinline)) static const luge_phase_t* wide_phase(const char* group, const wchar_t* name) {
    struct Utf8 buffer;
    return luge_group_phase(group, to_utf8(name, &buffer));
}

static const luge_phase_t* phase_of(const struct Domain* domain, const struct Attributes* event) {
    switch (event && event->message ? event->message_type : 0) {
        case message_narrow:
            return luge_group_phase(domain->group, event->message);
        case message_wide:
            return wide_phase(domain->group, event->message);
        case message_registered: {
            const struct RegisteredString* string = event->message;
            return string->domain == domain ? string->phase : luge_group_phase(domain->group, string->text);
        }
        default:
            return luge_group_phase(domain->group, "(unnamed)");
    }
}

static bool read_payload(const struct Attributes* event, luge_value_t* value) {
    // clang-format off
    switch (event->payload_type) {
        case payload_uint64: *value = luge_uint(event->payload.uint64); return true;
        case payload_uint32: *value = luge_uint(event->payload.uint32); return true;
        case payload_int64:  *value = luge_int(event->payload.int64); return true;
        case payload_int32:  *value = luge_int(event->payload.int32); return true;
        case payload_double: *value = luge_double(event->payload.real64); return true;
        case payload_float:  *value = luge_double(event->payload.real32); return true;
        default: return false;
    }
    // clang-format on
}

struct Details {
    const char* keys[2];
    luge_value_t values[2];
    size_t count;
};

static struct Details details_of(const struct Domain* domain, const struct Attributes* event) {
    struct Details details = {0};
    if (!event) return details;
    if (read_payload(event, &details.values[0])) details.keys[details.count++] = "payload";
    if (event->category != 0) {
        details.values[details.count] = category_value(domain, event->category);
        details.keys[details.count++] = "category";
    }
    return details;
}

void domain_mark(struct Domain* handle, const struct Attributes* event) {
    if (!luge_is_recording(LUGE_KIND_PHASE)) return;
    const struct Domain* domain = domain_of(handle);
    const struct Details details = details_of(domain, event);
    luge_group_mark(phase_of(domain, event), details.keys, details.values, details.count);
}

int domain_push(struct Domain* handle, const struct Attributes* event) {
    const struct Domain* domain = domain_of(handle);
    const struct Details details = details_of(domain, event);
    if (luge_group_push(phase_of(domain, event)) == LUGE_OK) {
        for (size_t i = 0; i < details.count; i++) luge_annotate(details.keys[i], &details.values[i]);
    }
    return domain->number < domains_with_levels ? depths[domain->number]++ : level_untracked;
}

int domain_pop(struct Domain* handle) {
    const struct Domain* domain = domain_of(handle);
    const bool has_levels = domain->number < domains_with_levels;
    if (has_levels && depths[domain->number] == 0) return level_error;
    luge_group_pop(domain->group);
    return has_levels ? --depths[domain->number] : level_untracked;
}

uint64_t domain_start(struct Domain* handle, const struct Attributes* event) {
    const struct Domain* domain = domain_of(handle);
    const luge_phase_t* phase = phase_of(domain, event);
    const int64_t range = luge_range_start(phase);
    // A range takes no annotations, so a mark of the same name carries them.
    const struct Details details = details_of(domain, event);
    if (details.count > 0) luge_group_mark(phase, details.keys, details.values, details.count);
    return range > 0 ? range : 0;
}

void domain_end(struct Domain* handle, uint64_t range) {
    (void)handle;
    luge_range_stop((int64_t)range);
}

void name_thread(uint32_t tid, const char* name) {
    if (!name) return;
    // Programs pass either.
    if (tid == (uint32_t)gettid() || tid == (uint32_t)pthread_self()) {
        luge_name_thread(name);
        return;
    }
    const char* const keys[] = {"name", "thread"};
    const luge_value_t values[] = {luge_text(name), luge_uint(tid)};
    luge_group_mark(luge_group_phase(domain_of(NULL)->group, "nvtxNameOsThread"), keys, values, 2);
}
