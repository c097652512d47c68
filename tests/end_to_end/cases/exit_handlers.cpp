// case: Handlers of atexit, and destructors of static, thread-local and thread-specific data, all call a function.
// flags: -pthread
// calls: farewell=6 at_exit=1 at_unload=1 key_destructor=1
// paths: *at_exit;farewell=1 *at_unload;farewell=1 key_destructor;farewell=1
#include "case.h"

FN void farewell(const char* who) { sink = puts(who); }
struct Guard {
    const char* who;
    ~Guard() { farewell(who); }
};
static Guard static_guard{"static object"};
static thread_local Guard thread_guard{"unused"};
static pthread_key_t key;

FN void at_exit() { farewell("atexit"); }
FN __attribute__((destructor)) void at_unload() { farewell("destructor function"); }
FN void key_destructor(void*) { farewell("thread-specific data"); }
FN void* worker(void*) {
    thread_guard.who = "worker's thread-local object";
    pthread_setspecific(key, &key);
    return nullptr;
}

int main() {
    thread_guard.who = "main's thread-local object";
    atexit(at_exit);
    pthread_key_create(&key, key_destructor);
    printf("first key: %u\n", key);
    pthread_join(start_thread(worker, nullptr), nullptr);
}
