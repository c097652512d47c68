// case: A C++20 coroutine is resumed on two threads; its calls nest under whoever resumed it.
// flags: -std=c++20 -pthread
// calls: resume=10 produce=10 afterwards=5
// paths: main;resume;*;produce=5 other_thread;resume;*;produce=5 main;afterwards=5
#include "case.h"

#include <coroutine>

struct Task {
    struct promise_type {
        Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { abort(); }
    };
    std::coroutine_handle<> handle;
};

FN void produce(int value) { sink += value; }
FN void afterwards() { sink += 1000; }
FN void resume(Task* task) {
    task->handle.resume();
    sink += 100000;
}
FN void* other_thread(void* task) {
    resume(static_cast<Task*>(task));
    return nullptr;
}

Task count_up() {
    for (int i = 0;; i++) {
        produce(i);
        co_await std::suspend_always{};
    }
}

int main() {
    Task task = count_up();
    for (int i = 0; i < 5; i++) {
        resume(&task);
        afterwards();
        pthread_join(start_thread(other_thread, &task), nullptr);
    }
    task.handle.destroy();
    printf("%ld\n", sink);
}
