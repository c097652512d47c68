/* Names and writes the events of constructs.h. */
#include "adapters/openmp/constructs.h"

#include "adapters/events.h"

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
