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
    patch();
    pthread_t threads[2];
    for (int index = 0; index < 2; index++) pthread_create(&threads[index], NULL, run, NULL);
    for (int index = 0; index < 2; index++) pthread_join(threads[index], NULL);
    finalize();
    flush();
    return 0;
}
