// Usage: xray_handlers steps|threads|lines. Patches its sleds through XRay's runtime, and prints what its
// handlers have seen.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define TRACED __attribute__((noinline, xray_always_instrument))
#define NEVER __attribute__((noinline, xray_never_instrument))
// XRay calls its handlers on a misaligned stack.
#define HANDLER __attribute__((force_align_arg_pointer)) NEVER static

int __xray_patch(void), __xray_unpatch(void), __xray_patch_function(int), __xray_unpatch_function(int);
int __xray_set_handler(void (*)(int, int)), __xray_set_handler_arg1(void (*)(int, int, uint64_t));
int __xray_set_customevent_handler(void (*)(void*, size_t));
uintptr_t __xray_function_address(int);
size_t __xray_max_function_id(void);

static volatile long sink;
static volatile long seen[16][4], arguments, event_bytes;  // by function and kind of sled

HANDLER void on_sled(int id, int kind) { __atomic_fetch_add(&seen[id][kind], 1, __ATOMIC_RELAXED); }
HANDLER void on_argument(int id, int kind, uint64_t value) { on_sled(id, kind), arguments += value; }
HANDLER void on_event(void* data, size_t size) { event_bytes += (unsigned)size; }

TRACED void empty(void) { __asm__(""); }
TRACED long leaf(long x) { return x * 3 + 1; }
TRACED __attribute__((xray_log_args(1))) void logs(long x) { sink = x; }
TRACED long tail_calls(long x) { return leaf(x + sink); }
TRACED long jumps_away(long (*to)(long), long x) { return to(x); }
TRACED void sends(void) { __xray_customevent("data", 4); }
// It has data among its code, and so gets no probes.
TRACED void unpatchable(void) { __asm__ volatile("jmp 1f; .byte 0x06; 1:"); }
NEVER void left_out(void) { sink++; }

TRACED void round_of_calls(void) {
    empty(), logs(7), sends(), unpatchable(), left_out();
    sink = tail_calls(1) + jumps_away(leaf, 2);
}

NEVER static void report(const char* step) {
    round_of_calls();
    printf("%s: %ld %ld", step, arguments, event_bytes);
    for (size_t id = 1; id <= __xray_max_function_id(); id++)
        printf(" %ld,%ld,%ld,%ld", seen[id][0], seen[id][1], seen[id][2], seen[id][3]);
    puts(""), fflush(stdout);
}

static volatile int is_over;

NEVER static void* spin(void* count) {
    for (; !is_over; ++*(volatile long*)count) tail_calls(1);
    return NULL;
}

NEVER int main(int argc, char** argv) {
    __xray_set_handler(on_sled), __xray_set_handler_arg1(on_argument);
    __xray_set_customevent_handler(on_event);
    int leafs_id = 1;
    while (__xray_function_address(leafs_id) != (uintptr_t)leaf) leafs_id++;
    if (strcmp(argv[1], "steps") == 0) {
        report("at first");
        __xray_patch(), report("patched");
        __xray_unpatch(), report("unpatched");
        __xray_patch_function(leafs_id), report("one patched");
        __xray_unpatch_function(leafs_id), report("one unpatched");
        __xray_patch(), report("patched again");
    } else if (strcmp(argv[1], "threads") == 0) {
        pthread_t thread;
        static volatile long count;
        pthread_create(&thread, NULL, spin, (void*)&count);
        for (int round = 0; round < 300 || count < 2000000; round++)
            if (__xray_patch() != 1 || __xray_unpatch() != 1) return 1;
        is_over = 1, pthread_join(thread, NULL);
        // Long after the demotion, each call reaches the handler.
        __xray_patch();
        const long before = seen[leafs_id][0];
        for (int call = 0; call < 100000; call++) sink = leaf(call);
        printf("%ld %ld\n", count, seen[leafs_id][0] - before);
    } else {
        for (int line = 0; report("line"), getchar() != EOF; line++)
            line % 3 ? __xray_unpatch() : __xray_patch();
    }
}
