// case: One thread leaves by pthread_exit and one is cancelled while blocked, both with destructors pending in three frames.
// flags: -pthread
// calls: worker=2 hold=6 quit_now=1 block_forever=1 cleaned=6
// paths: worker;hold;cleaned=2 worker;hold;hold;cleaned=2 worker;hold;hold;hold;cleaned=2
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>
#include <cstdio>
#define FN extern "C" __attribute__((noinline, used))
static sem_t ready;
static volatile int sink;

FN void cleaned(int depth) { std::printf("cleanup %d\n", depth); }
struct Guard {
    int depth;
    __attribute__((always_inline)) ~Guard() { cleaned(depth); }
};
FN void quit_now() {
    if (sink == 0) pthread_exit(reinterpret_cast<void*>(73));
}
FN void block_forever() {
    sem_post(&ready);
    while (sink == 0) pause();
}
FN void hold(int depth, bool wait) {
    Guard g{depth};
    if (depth)
        hold(depth - 1, wait);
    else if (wait)
        block_forever();
    else
        quit_now();
}
FN void* worker(void* wait) {
    hold(2, wait != nullptr);
    return nullptr;
}

int main() {
    pthread_t t;
    void* result = nullptr;
    sem_init(&ready, 0, 0);
    if (pthread_create(&t, nullptr, worker, nullptr)) return 1;
    pthread_join(t, &result);
    std::printf("exit value=%ld\n", reinterpret_cast<long>(result));
    if (pthread_create(&t, nullptr, worker, &ready)) return 1;
    while (sem_wait(&ready)) {
    }
    pthread_cancel(t);
    pthread_join(t, &result);
    std::printf("cancelled=%d\n", result == PTHREAD_CANCELED);
}
