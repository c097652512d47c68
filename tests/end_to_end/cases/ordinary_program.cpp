// case: A little of everything, built in many ways: recursion, a switch, a tail call, the heap, an exception and a thread.
// flags: -pthread
// calls: evaluate=201 fibonacci=177 dispatch=200 finish=200 reject=25 recovered=25 worker=1
// paths: main;evaluate=200 main;evaluate;dispatch=199 main;recovered=25 main;fibonacci;fibonacci=2
// paths: main;evaluate;dispatch;finish=199 *worker;evaluate;dispatch;finish=1
// also: O3 Os lto pgo clang-O3 clang-Os clang-lto clang-pgo stripped clang-stripped
// also: asan ubsan tsan clang-asan clang-ubsan clang-tsan
// also: pg fentry clang-pg instrumented clang-instrumented patchable-before clang-patchable
#include "case.h"

static thread_local volatile long last;

FN long fibonacci(long n) {
    last = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    return last;
}
FN long finish(long value) {
    last = value;
    return value % 1009;
}
FN void reject(long value) {
    if (value >= 0) throw value;
}
FN void recovered() { last = -1; }
FN long dispatch(long value) {
    switch (value % 6) {
        case 0:
            value *= 7;
            break;
        case 1:
            value += last;
            break;
        case 2:
            value ^= 0x55;
            break;
        case 3:
            value <<= 3;
            break;
        case 4:
            value /= 3;
            break;
    }
    return finish(value);
}
FN long evaluate(long value) {
    if (value == 0) return 0;
    long* volatile cell = new long(value);
    long result = dispatch(*cell);
    delete cell;
    if (value % 8 == 7) reject(value);
    return result;
}
FN void* worker(void* result) {
    *static_cast<long*>(result) = evaluate(1000);
    return nullptr;
}

int main() {
    long sum = 0;
    pthread_join(start_thread(worker, &sum), nullptr);
    for (long i = 0; i < 200; i++) {
        try {
            sum += evaluate(i);
        } catch (long) {
            recovered();
        }
    }
    printf("%ld %ld\n", sum, fibonacci(10));
}
