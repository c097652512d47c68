// Usage: regions RESULT, which is what the calls should give. It uses the old names if built with -DOLD.
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#ifdef OLD
#include <omnitrace/causal.h>
#define USER(name) omnitrace_user_##name
#define BIG(name) OMNITRACE_##name
#else
#include <rocprofiler-systems/causal.h>
#define USER(name) rocprofsys_user_##name
#define BIG(name) ROCPROFSYS_##name
#endif

// What a program that was built with Omnitrace itself calls.
int old_progress(const char* name) __asm__("omnitrace_user_progress");

static int success;
static USER(callbacks_t) original;

static void* report_progress(void* name) {
    assert(USER(progress)(name) == success);
    return NULL;
}

static void on_new_thread(char* name) {
    pthread_t thread;
    pthread_create(&thread, NULL, report_progress, name);
    pthread_join(thread, NULL);
}

static void annotations(void) {
    int16_t small = -2;
    uint32_t medium = 4000000000U;
    size_t large = SIZE_MAX;
    float real = 0.5F;
    rocprofsys_annotation_t notes[] = {{"text", BIG(STRING), "words"},
                                       {"small", BIG(I16), &small},
                                       {"medium", BIG(U32), &medium},
                                       {"large", BIG(SIZE_T), &large},
                                       {"real", BIG(FP32), &real},
                                       {"at", BIG(PTR), (void*)0xbeef},
                                       {"wrong", 99, &real}};
    assert(USER(push_annotated_region)("annotated", notes, 1) == success);
    assert(USER(annotated_progress)("noted", notes, 6) == success);
    assert(USER(pop_annotated_region)("annotated", notes + 1, 1) == success);
    assert(USER(annotated_progress)("half", notes + 5, 2) == (success ? success : BIG(USER_ERROR_BAD_VALUE)));
}

static void stopping(void) {
    assert(USER(stop_thread_trace)() == success);
    report_progress("hidden");
    on_new_thread("beside");
    assert(USER(start_thread_trace)() == success);
    assert(USER(stop_trace)() == success);
    report_progress("hidden");
    on_new_thread("hidden");
    assert(USER(start_trace)() == success);
    on_new_thread("restarted");
}

static int own_progress(const char* name) { return strcmp(name, "fail") == 0 ? 7 : original.progress("own"); }

static void configuring(void) {
    USER(callbacks_t) own = BIG(USER_CALLBACKS_INIT), now;
    own.progress = own_progress;
    assert(USER(configure)(BIG(USER_UNION_CONFIG), own, &original) == 0);
    assert(USER(progress)("replaced") == 0 && USER(progress)("fail") == BIG(USER_ERROR_INTERNAL));
    assert(USER(get_callbacks)(&now) == 0 && now.push_region == original.push_region && now.push_region);
    assert(USER(configure)(BIG(USER_INTERSECT_CONFIG), original, NULL) == 0);
    assert(USER(progress)("cleared") == BIG(USER_ERROR_NO_BINDING) && USER(start_trace)() == success);
    assert(USER(configure)(BIG(USER_REPLACE_CONFIG), own, NULL) == 0);
    assert(USER(start_trace)() == BIG(USER_ERROR_NO_BINDING));
    assert(USER(configure)(3, own, NULL) == BIG(USER_ERROR_INVALID_CATEGORY));
    assert(USER(configure)(BIG(USER_REPLACE_CONFIG), original, NULL) == 0);
    assert(old_progress("restored") == success);
}

int main(int argc, char** argv) {
    success = atoi(argv[argc - 1]);
    assert(USER(push_region)("first") == success);
    BIG(CAUSAL_BEGIN)("second") assert(USER(pop_region)("first") == success);
    BIG(CAUSAL_PROGRESS_NAMED)
    ("named") BIG(CAUSAL_END)("second")
#line 100 "place.c"
        BIG(CAUSAL_PROGRESS)
            assert(USER(pop_region)("never pushed") == (success ? success : BIG(USER_ERROR_INTERNAL)));
    assert(USER(push_region)(NULL) == (success ? success : BIG(USER_ERROR_BAD_VALUE)));
    assert(strcmp(USER(error_string)(1), USER(error_string)(-1)) != 0);
    annotations();
    stopping();
    configuring();
    return 0;
}
