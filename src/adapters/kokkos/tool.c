// A tool for Kokkos, which looks these functions up by name. The program's labels become the names of phases
// and marks, and their groups tell what they are.
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "luge/luge.h"

enum { most_spaces = 16, longest_name = 4096 };

// Kokkos_Profiling_SpaceHandle. A long name has no null at its end.
struct Space {
    char name[64];
};

static struct Space ended(struct Space space) {
    space.name[sizeof space.name - 1] = 0;
    return space;
}

static const char* or_unnamed(const char* label) { return label && *label ? label : "(unnamed)"; }

// By default Kokkos would wait for its devices around each kernel, and so change how the program runs.
LUGE_API void kokkosp_request_tool_settings(uint32_t count, bool* requires_global_fencing) {
    if (count > 0) *requires_global_fencing = false;
}

// ---- Kernels and fences. Their ids may come from another tool, which the program can set for either end.
// ----

#define TIMED(what)                                                                        \
    LUGE_API void kokkosp_begin_##what(const char* label, uint32_t device, uint64_t* id) { \
        (void)device, *id = 0;                                                             \
        luge_group_push(luge_group_phase("kokkos " #what, or_unnamed(label)));             \
    }                                                                                      \
    LUGE_API void kokkosp_end_##what(uint64_t id) { (void)id, luge_group_pop("kokkos " #what); }

TIMED(parallel_for)
TIMED(parallel_reduce)
TIMED(parallel_scan)
TIMED(fence)

// ---- Regions, events and sections ----

static const char region_group[] = "kokkos region";

LUGE_API void kokkosp_push_profile_region(const char* label) {
    luge_group_push(luge_group_phase(region_group, or_unnamed(label)));
}

LUGE_API void kokkosp_pop_profile_region(void) { luge_group_pop(region_group); }

LUGE_API void kokkosp_profile_event(const char* label) {
    luge_group_mark(luge_group_phase("kokkos event", or_unnamed(label)), NULL, NULL, 0);
}

// Sections overlap freely, so they are ranges. A section's id is its index plus one.
struct Section {
    const luge_phase_t* phase;  // null once it is destroyed
    int64_t range;              // positive while it runs
};

static pthread_mutex_t sections_lock = PTHREAD_MUTEX_INITIALIZER;
static struct Section* sections;
static uint32_t section_count;

LUGE_API void kokkosp_create_profile_section(const char* label, uint32_t* id) {
    pthread_mutex_lock(&sections_lock);
    uint32_t index = 0;
    while (index < section_count && sections[index].phase) index++;
    struct Section* room =
        index < section_count ? sections : realloc(sections, (index + 1) * sizeof *sections);
    *id = room ? index + 1 : 0;
    if (room) {
        sections = room;
        section_count += index == section_count;
        sections[index] = (struct Section){luge_group_phase("kokkos section", or_unnamed(label)), 0};
    }
    pthread_mutex_unlock(&sections_lock);
}

enum Change { start_section, stop_section, destroy_section };

static void change_section(uint32_t id, enum Change change) {
    pthread_mutex_lock(&sections_lock);
    if (id - 1 < section_count) {
        struct Section* section = &sections[id - 1];
        if (section->range > 0) luge_range_stop(section->range);
        section->range = change == start_section ? luge_range_start(section->phase) : 0;
        if (change == destroy_section) section->phase = NULL;
    }
    pthread_mutex_unlock(&sections_lock);
}

LUGE_API void kokkosp_start_profile_section(uint32_t id) { change_section(id, start_section); }
LUGE_API void kokkosp_stop_profile_section(uint32_t id) { change_section(id, stop_section); }
LUGE_API void kokkosp_destroy_profile_section(uint32_t id) { change_section(id, destroy_section); }

// ---- Memory ----

static const char copy_group[] = "kokkos deep_copy";

LUGE_API void kokkosp_begin_deep_copy(struct Space to_space, const char* to_label, const void* to,
                                      struct Space from_space, const char* from_label, const void* from,
                                      uint64_t bytes) {
    (void)to, (void)from;
    char name[longest_name];
    snprintf(name, sizeof name, "%s to %s", or_unnamed(from_label), or_unnamed(to_label));
    if (luge_group_push(luge_group_phase(copy_group, name)) != LUGE_OK) return;
    to_space = ended(to_space);
    from_space = ended(from_space);
    const luge_value_t values[] = {luge_uint(bytes), luge_text(from_space.name), luge_text(to_space.name)};
    luge_annotate("bytes", &values[0]);
    luge_annotate("from", &values[1]);
    luge_annotate("to", &values[2]);
}

LUGE_API void kokkosp_end_deep_copy(void) { luge_group_pop(copy_group); }

// The lock also keeps a counter's values in their order.
static void count_bytes(const struct Space* space, int64_t change) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct Total {
        char counter[sizeof(struct Space) + 16];
        int64_t bytes;
    } totals[most_spaces];
    char counter[sizeof totals->counter];
    snprintf(counter, sizeof counter, "kokkos %s bytes", space->name);
    pthread_mutex_lock(&lock);
    for (struct Total* total = totals; total < totals + most_spaces; total++) {
        if (total->counter[0] == 0) memcpy(total->counter, counter, sizeof counter);
        if (strcmp(total->counter, counter) != 0) continue;
        total->bytes += change;
        luge_counter(counter, (double)total->bytes);
        break;
    }
    pthread_mutex_unlock(&lock);
}

static void mark_memory(const char* group, struct Space space, const char* label, uint64_t bytes, int sign) {
    static const char* const keys[] = {"bytes", "space"};
    space = ended(space);
    const luge_value_t values[] = {luge_uint(bytes), luge_text(space.name)};
    luge_group_mark(luge_group_phase(group, or_unnamed(label)), keys, values, 2);
    count_bytes(&space, sign * (int64_t)bytes);
}

LUGE_API void kokkosp_allocate_data(struct Space space, const char* label, const void* data, uint64_t bytes) {
    (void)data;
    mark_memory("kokkos allocation", space, label, bytes, 1);
}

LUGE_API void kokkosp_deallocate_data(struct Space space, const char* label, const void* data,
                                      uint64_t bytes) {
    (void)data;
    mark_memory("kokkos deallocation", space, label, bytes, -1);
}
