// Writes a log with XRay's own runtime. Usage: xray_logs basic|fdr ROUNDS
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define TRACED __attribute__((noinline, xray_always_instrument))

int select_mode(const char* mode) __asm__("__xray_log_select_mode");
int start_mode(const char* mode, const char* options) __asm__("__xray_log_init_mode");
int patch(void) __asm__("__xray_patch");
int finalize(void) __asm__("__xray_log_finalize");
int flush(void) __asm__("__xray_log_flushLog");

// XRay calls its own event handlers on a misaligned stack, which crashes them. These stand in between.
#define REALIGNS __attribute__((force_align_arg_pointer, xray_never_instrument))
#if __clang_major__ < 17
#define TYPED_HANDLER "_ZN6__xray26fdrLoggingHandleTypedEventEtPKvm"
#else
#define TYPED_HANDLER "_ZN6__xray26fdrLoggingHandleTypedEventEmPKvm"
#endif
int set_custom_handler(void (*)(void*, size_t)) __asm__("__xray_set_customevent_handler");
int set_typed_handler(void (*)(size_t, void*, size_t)) __asm__("__xray_set_typedevent_handler");
void log_custom(void*, size_t) __asm__("_ZN6__xray27fdrLoggingHandleCustomEventEPvm");
void log_typed(size_t, void*, size_t) __asm__(TYPED_HANDLER);
REALIGNS static void on_custom(void* data, size_t size) { log_custom(data, (unsigned)size); }
REALIGNS static void on_typed(size_t type, void* data, size_t size) {
    log_typed(type & 0xffff, data, (unsigned)size);
}

static volatile long sink;
static long rounds;

TRACED __attribute__((xray_log_args(1))) void leaf(long value) { sink = value; }

TRACED void branch(long value) {
    leaf(value);
    leaf(value + 1000000);
    sink++;
}

TRACED void events(void) {
    __xray_customevent("\x01\xffzz", 4);
#ifdef TYPED
    __xray_typedevent(7, "abc", 3);
#endif
    sink++;
}

TRACED void work(void) {
    events();
    for (long round = 0; round < rounds; round++) branch(round);
    sink++;
}

__attribute__((xray_never_instrument)) static void* run(void* unused) {
    work();
    return unused;
}

__attribute__((xray_never_instrument)) int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const char* mode = strcmp(argv[1], "fdr") == 0 ? "xray-fdr" : "xray-basic";
    rounds = atol(argv[2]);
    select_mode(mode);
    start_mode(mode, "func_duration_threshold_us=0:buffer_size=4096:buffer_max=100");
    if (strcmp(argv[1], "fdr") == 0) {
        set_custom_handler(on_custom);
        set_typed_handler(on_typed);
    }
    patch();
    pthread_t threads[2];
    for (int index = 0; index < 2; index++) pthread_create(&threads[index], NULL, run, NULL);
    for (int index = 0; index < 2; index++) pthread_join(threads[index], NULL);
    finalize();
    flush();
    return 0;
}
