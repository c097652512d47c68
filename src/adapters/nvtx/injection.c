// The entry point that NVTX looks for, and every form of its calls in terms of the most general one.
#include <stdbool.h>

#include "events.h"
#include "utf8.h"

#define MESSAGE(type, text) (&(struct Attributes){.message_type = (type), .message = (text)})
#define UTF8(wide) to_utf8((wide), &(struct Utf8){""})

static void mark(const struct Attributes* event) { domain_mark(NULL, event); }
static void mark_narrow(const char* text) { mark(MESSAGE(message_narrow, text)); }
static void mark_wide(const wchar_t* text) { mark(MESSAGE(message_wide, text)); }

static uint64_t start(const struct Attributes* event) { return domain_start(NULL, event); }
static uint64_t start_narrow(const char* text) { return start(MESSAGE(message_narrow, text)); }
static uint64_t start_wide(const wchar_t* text) { return start(MESSAGE(message_wide, text)); }
static void end(uint64_t range) { domain_end(NULL, range); }

static int push(const struct Attributes* event) { return domain_push(NULL, event); }
static int push_narrow(const char* text) { return push(MESSAGE(message_narrow, text)); }
static int push_wide(const wchar_t* text) { return push(MESSAGE(message_wide, text)); }
static int pop(void) { return domain_pop(NULL); }

static void name_category_wide(struct Domain* handle, uint32_t number, const wchar_t* name) {
    name_category(handle, number, UTF8(name));
}
static void name_default_category(uint32_t number, const char* name) { name_category(NULL, number, name); }
static void name_default_category_wide(uint32_t number, const wchar_t* name) {
    name_category_wide(NULL, number, name);
}
static void name_thread_wide(uint32_t tid, const wchar_t* name) { name_thread(tid, UTF8(name)); }

static const struct RegisteredString* register_wide(struct Domain* handle, const wchar_t* text) {
    return register_string(handle, UTF8(text));
}
static struct Domain* create_domain_wide(const wchar_t* name) { return create_domain(UTF8(name)); }

// By NVTX's ids. It makes a call do nothing if we leave its slot alone.
static const Callback core_callbacks[] = {
    [1] = (Callback)mark,
    [2] = (Callback)mark_narrow,
    [3] = (Callback)mark_wide,
    [4] = (Callback)start,
    [5] = (Callback)start_narrow,
    [6] = (Callback)start_wide,
    [7] = (Callback)end,
    [8] = (Callback)push,
    [9] = (Callback)push_narrow,
    [10] = (Callback)push_wide,
    [11] = (Callback)pop,
    [12] = (Callback)name_default_category,
    [13] = (Callback)name_default_category_wide,
    [14] = (Callback)name_thread,
    [15] = (Callback)name_thread_wide,
};
static const Callback domain_callbacks[] = {
    [1] = (Callback)domain_mark,        [2] = (Callback)domain_start,        [3] = (Callback)domain_end,
    [4] = (Callback)domain_push,        [5] = (Callback)domain_pop,          [8] = (Callback)name_category,
    [9] = (Callback)name_category_wide, [10] = (Callback)register_string,    [11] = (Callback)register_wide,
    [12] = (Callback)create_domain,     [13] = (Callback)create_domain_wide,
};

static bool install(const struct CallbacksTable* table, enum Module module, const Callback* callbacks,
                    size_t count) {
    Callback** slots = NULL;
    unsigned slot_count = 0;
    if (!table->find_slots(module, &slots, &slot_count)) return false;
    for (size_t id = 0; id < count && id < slot_count; id++) {
        if (callbacks[id] && slots[id]) *slots[id] = callbacks[id];
    }
    return true;
}

// Each program or library that includes NVTX's header calls this once. Returns 1 for success.
LUGE_API int InitializeInjectionNvtx2(const void* (*find_table)(uint32_t id)) {
    const struct CallbacksTable* table = find_table ? find_table(callbacks_table_id) : NULL;
    if (!table || table->size < sizeof *table) return 0;
    if (!install(table, module_core, core_callbacks, sizeof core_callbacks / sizeof(Callback))) return 0;
    install(table, module_domains, domain_callbacks, sizeof domain_callbacks / sizeof(Callback));
    return 1;
}
