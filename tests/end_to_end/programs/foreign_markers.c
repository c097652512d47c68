// Stands for the vendor's ROCTx and rocprofiler-systems libraries, built with LIBRARY; and else for a program of theirs.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

struct annotation {
    const char* name;
    uintptr_t type;
    void* value;
};

#ifdef LIBRARY
static int level;
static uint64_t last_id;
static uint64_t next_id(const char* message) { return ++last_id + !message; }
uint64_t (*start_range)(const char*) = next_id;  // as through the real library's table

void roctxMarkA(const char* message) { (void)message; }
int roctxRangePushA(const char* message) { return level++ + !message; }
int roctxRangePop(void) { return level > 0 ? --level : -1; }
uint64_t roctxRangeStartA(const char* message) { return start_range(message); }
void roctxRangeStop(uint64_t id) { (void)id; }
int roctxProfilerPause(uint64_t tid) { return tid != 0; }
int roctxProfilerResume(uint64_t tid) { return tid != 0; }
int roctxNameOsThread(const char* name) { return !name; }
int rocprofsys_user_push_annotated_region(const char* name, struct annotation* all, size_t count) {
    return name && all && count;
}
int rocprofsys_user_push_region(const char* name) { return name != 0; }
int rocprofsys_user_pop_region(const char* name) { return name != 0; }
int rocprofsys_user_progress(const char* name) { return name != 0; }
int rocprofsys_user_stop_thread_trace(void) { return 1; }
#else
#define CALL(name, ...) ((int (*)())dlsym(library, #name))(__VA_ARGS__)

int main(void) {
    void* library = dlopen("./libvendor.so", RTLD_NOW);
    float ratio = 0.5F;
    struct annotation all[] = {{"ratio", 9, &ratio}, {"file", 1, "a.txt"}, {"wrong", 99, &ratio}};
    CALL(roctxNameOsThread, "named");
    printf("%d ", CALL(roctxRangePushA, "outer"));
    const int range = CALL(roctxRangeStartA, "range");
    printf("%d ", CALL(rocprofsys_user_push_annotated_region, "region", all, 3L));
    CALL(roctxMarkA, "mark");
    printf("%d ", CALL(roctxRangePop));
    printf("%d %d\n", CALL(roctxRangePop), range);
    CALL(rocprofsys_user_progress, "progress");
    CALL(rocprofsys_user_pop_region, "region");
    CALL(roctxRangeStop, (long)range);
    CALL(roctxProfilerPause, 0L);
    CALL(roctxMarkA, "paused");
    CALL(roctxProfilerResume, 0L);
    CALL(roctxMarkA, "resumed");
    CALL(rocprofsys_user_stop_thread_trace);
    CALL(rocprofsys_user_push_region, "stopped");
}
#endif
