/* Names and writes the events of constructs.h. */
#include "adapters/openmp/constructs.h"

#include "adapters/table.h"
#include "adapters/wrapper.h"

luge_name_t construct_name(construct_t construct, const void* address) {
    if (!luge_is_recording(LUGE_KIND_OPENMP)) return 0;
    return luge_adapter_name(&(luge_name_spec_t){.kind = LUGE_KIND_OPENMP,
                                                 .group = OPENMP_GROUP,
                                                 .text = construct.text,
                                                 .code = address,
                                                 .meaning = construct.meaning});
}

void write_call(luge_name_t name, luge_use_t use, uint64_t stack) {
    if (name == 0) return;
    luge_events_t events;
    luge_events_clear(&events, stack);
    luge_events_add(&events, name, use);
    luge_adapter_write(&events);
}

region_t start_region(construct_t construct, const void* address, uint64_t stack) {
    static uint64_t regions;
    region_t region = {.name = construct_name(construct, address), .address = address};
    if (region.name == 0) return region;
    region.share = construct_name(SHARE, address);
    region.number = __atomic_add_fetch(&regions, 1, __ATOMIC_RELAXED);
    luge_events_t events;
    luge_events_clear(&events, stack);
    luge_events_add(&events, region.name, LUGE_START);
    luge_note_uint(&events, "region", region.number);
    luge_adapter_write(&events);
    return region;
}

void start_share(const region_t* region, unsigned thread_num, unsigned num_threads) {
    if (region->share == 0) return;
    luge_events_t events;
    luge_events_clear(&events, 0);
    luge_events_add(&events, region->share, LUGE_START);
    luge_note_uint(&events, "region", region->number);
    luge_note_uint(&events, "thread_num", thread_num);
    luge_note_uint(&events, "num_threads", num_threads);
    luge_adapter_write(&events);
}

static void write_iteration(luge_name_t name, luge_use_t use, uint64_t stack, const uint64_t* counters,
                            unsigned depth) {
    uint64_t iteration = counters[0];
    for (unsigned index = 1; index < depth; index++)
        iteration = mixed(mixed(0, iteration), counters[index]) >> 11;
    luge_events_t events;
    luge_events_clear(&events, stack);
    luge_events_add(&events, name, use);
    luge_note_uint(&events, "iteration", iteration);
    luge_adapter_write(&events);
}

void start_sink(luge_name_t name, uint64_t stack, const uint64_t* counters, unsigned depth) {
    if (name != 0) write_iteration(name, LUGE_START, stack, counters, depth);
}

void write_source(const uint64_t* counters, unsigned depth) {
    static luge_name_t name;
    static const luge_name_spec_t spec = {.kind = LUGE_KIND_OPENMP,
                                          .group = OPENMP_GROUP,
                                          .text = "omp ordered source",
                                          .role = LUGE_ROLE_INSTANT,
                                          .meaning = LUGE_MEANING_TURN_END};
    if (luge_is_recording(LUGE_KIND_OPENMP))
        write_iteration(luge_kept_spec(&name, &spec), LUGE_INSTANT, 0, counters, depth);
}
