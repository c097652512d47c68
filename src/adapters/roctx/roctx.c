// The ROCTx libraries: marks, ranges and pauses, over luge.h.
#include <luge/luge.h>
#include <rocprofiler-sdk-roctx/roctx.h>
#include <stdatomic.h>
#include <unistd.h>

static const char group[] = "roctx";
static _Thread_local int depth;

// ROCTx's ids count up from 1 and Luge's do not. An id is its own hash; one whose slot is taken is skipped.
// Half of the slots are always free.
enum { slot_count = 2 * LUGE_MAX_OPEN_RANGES };
static struct Slot {
    _Atomic roctx_range_id_t id;
    _Atomic int64_t range;
} slots[slot_count];
static _Atomic roctx_range_id_t last_id;

void roctxMarkA(const char* message) {
    if (luge_is_recording(LUGE_KIND_PHASE)) luge_group_mark(luge_group_phase(group, message), NULL, NULL, 0);
}

int roctxRangePushA(const char* message) {
    if (!message) return -1;
    luge_group_push(luge_group_phase(group, message));
    return depth++;
}

int roctxRangePop(void) {
    if (depth == 0) return -1;
    luge_group_pop(group);
    return --depth;
}

roctx_range_id_t roctxRangeStartA(const char* message) {
    if (!message) return 0;
    if (!luge_is_recording(LUGE_KIND_PHASE)) return ++last_id;
    const int64_t range = luge_range_start(luge_group_phase(group, message));
    if (range < 0) return ++last_id;
    for (;;) {
        const roctx_range_id_t id = ++last_id;
        struct Slot* slot = &slots[id % slot_count];
        roctx_range_id_t none = 0;
        if (!atomic_compare_exchange_strong(&slot->id, &none, id)) continue;
        slot->range = range;
        return id;
    }
}

void roctxRangeStop(roctx_range_id_t id) {
    struct Slot* slot = &slots[id % slot_count];
    if (id == 0 || slot->id != id) return;
    const int64_t range = slot->range;
    if (atomic_compare_exchange_strong(&slot->id, &id, 0)) luge_range_stop(range);
}

static int control(int (*action)(luge_scope_t), roctx_thread_id_t tid) {
    if (tid == 0) return action(LUGE_PROCESS);
    return tid == (roctx_thread_id_t)gettid() ? action(LUGE_THIS_THREAD) : LUGE_ERROR_ARGUMENT;
}

int roctxProfilerPause(roctx_thread_id_t tid) { return control(luge_pause, tid); }
int roctxProfilerResume(roctx_thread_id_t tid) { return control(luge_resume, tid); }

int roctxGetThreadId(roctx_thread_id_t* tid) {
    if (!tid) return LUGE_ERROR_ARGUMENT;
    *tid = gettid();
    return 0;
}

int roctxNameOsThread(const char* name) { return luge_name_thread(name); }

// Only threads have labels in a trace, so any other label is kept as a mark.
static int mark_label(const char* function, const char* name, const char* key, luge_value_t object) {
    if (!name) return LUGE_ERROR_ARGUMENT;
    const char* const keys[] = {"name", key};
    const luge_value_t values[] = {luge_text(name), object};
    return luge_group_mark(luge_group_phase(group, function), keys, values, 2);
}

int roctxNameHsaAgent(const char* name, const struct hsa_agent_s* agent) {
    return mark_label(__func__, name, "agent", luge_pointer(agent));
}

int roctxNameHipDevice(const char* name, int device_id) {
    return mark_label(__func__, name, "device", luge_int(device_id));
}

int roctxNameHipStream(const char* name, const struct ihipStream_t* stream) {
    return mark_label(__func__, name, "stream", luge_pointer(stream));
}
