// case: Four threads load, call and unload two libraries at the same time.
// flags: -pthread
// library: yes
// second-library: yes
// calls: worker=4 plugin_answer=200
// paths: worker;plugin_answer=200
#include "case.h"

#include <dlfcn.h>

#ifdef CASE_LIBRARY
FN long plugin_answer(long x) { return x * 1000 + CASE_LIBRARY; }
#else
FN void* worker(void* total) {
    for (int i = 0; i < 50; i++) {
        void* library = dlopen(i & 1 ? "libother.so" : "libcase.so", RTLD_NOW);
        REQUIRE(library);
        *(long*)total += ((long (*)(long))dlsym(library, "plugin_answer"))(i);
        dlclose(library);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[4];
    long totals[4] = {0};
    for (int i = 0; i < 4; i++) threads[i] = start_thread(worker, &totals[i]);
    for (int i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
        printf("%ld\n", totals[i]);
    }
}
#endif
