// Serves 4,000 requests, of which 8 are slow for the cause that the first argument names. With a
// second, two busy threads share its CPU.
#include "../cases/case.h"

#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>

enum { requests = 4000, every = 500, slow_us = 12000 };

static const char* cause;
static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t config_lock = PTHREAD_RWLOCK_INITIALIZER;
static sem_t asked, answered;
static atomic_int is_held;
static int ends[2], null;

#define IS(name) (strcmp(cause, name) == 0)

static inline __attribute__((always_inline)) void work(long rounds) {
    for (long value = 3; rounds > 0; rounds--) __asm__ volatile("imul %0, %0" : "+r"(value));
}

// In CPU time, so that a busy machine makes it no shorter.
static inline __attribute__((always_inline)) void spin(void) {
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        work(200000);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000 + (now.tv_nsec - start.tv_nsec) / 1000 < slow_us);
}

FN void reload(void) { usleep(slow_us), sink++; }
FN void produce(void) { usleep(slow_us), sink++; }
FN void collect_garbage(void) { spin(); }
FN void visit(void) { work(3000); }
FN long step(long value) { return value * 3 + 1; }
FN void back_off(void) { usleep(slow_us), sink++; }
FN void raw_sleep(int is_slow) {
    if (is_slow) syscall(SYS_nanosleep, &(struct timespec){0, slow_us * 1000}, 0);
    sink++;
}
FN void fetch(void) { REQUIRE(read(ends[0], &(char){0}, 1) == 1); }
FN void checksum(int is_slow) {
    work(2000);
    if (is_slow) spin();
}

FN void rebuild(void) { spin(), spin(), sink++; }
FN void search(int is_slow) {
    static char text[1 << 20];
    for (int i = is_slow ? 1500 : 0; i > 0; i--) {
        char* volatile start = text;
        sink += memchr(start, 'x', sizeof text) != NULL;
    }
    sink++;
}

FN void* rival(void* unused) {
    while (cause != NULL) work(1000000);
    return unused;
}

FN void* helper(void* unused) {
    while (sem_wait(&asked) == 0) {
        if (IS("mutex"))
            pthread_mutex_lock(&index_lock), is_held = 1, reload(), pthread_mutex_unlock(&index_lock);
        if (IS("busy-holder"))
            pthread_mutex_lock(&index_lock), is_held = 1, rebuild(), pthread_mutex_unlock(&index_lock);
        if (IS("rwlock"))
            pthread_rwlock_wrlock(&config_lock), is_held = 1, reload(), pthread_rwlock_unlock(&config_lock);
        if (IS("semaphore")) is_held = 1, produce(), sem_post(&answered);
        if (IS("pipe")) is_held = 1, produce(), sink = write(ends[1], "x", 1);
        if (IS("preempted")) is_held = 1, spin(), is_held = 2;
    }
    return unused;
}

FN void lookup(void) {
    pthread_mutex_lock(&index_lock);
    pthread_rwlock_rdlock(&config_lock);
    work(2000);
    pthread_rwlock_unlock(&config_lock);
    pthread_mutex_unlock(&index_lock);
    sink++;
}

FN void handle(int is_slow) {
    lookup();
    checksum(is_slow && IS("own"));
    for (int i = is_slow && IS("more") ? 5000 : 2; i > 0; i--) visit();
    for (long i = is_slow && IS("counted") ? 20000000 : 500; i > 0; i--) sink = step(i);
    REQUIRE(write(null, "x", 1) == 1);
    raw_sleep(is_slow && IS("blocked"));
    search(is_slow && IS("libc"));
    if (!is_slow) return;
    if (IS("code")) collect_garbage();
    if (IS("sleep")) back_off();
    if (IS("pipe")) fetch();
    if (IS("semaphore")) sem_wait(&answered);
    while (IS("preempted") && is_held != 2) sched_yield();
    sink++;
}

// Usually tiny, and slow only long after it has been demoted.
FN void tiny(long round, int by_call) {
    if (round < 20000000 || round % 5000000 != 0) return;
    if (by_call) back_off();
    for (int i = by_call ? 0 : 4; i > 0; i--) spin();
    sink++;
}

int main(int argc, char** argv) {
    cause = argv[1];
    if (IS("tiny-loop")) {
        for (long round = 0; round < 100000000; round++) tiny(round % 1000, 0);
        return 0;
    }
    if (IS("tiny") || IS("tiny-call")) {
        for (long round = 0, by_call = IS("tiny-call"); round < 60000000; round++) tiny(round, by_call);
        return 0;
    }
    if (IS("preempted") || argc > 2) {
        cpu_set_t one = {0};
        CPU_SET(sched_getcpu(), &one);
        REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    }
    null = open("/dev/null", O_WRONLY);
    REQUIRE(pipe(ends) == 0 && sem_init(&asked, 0, 0) == 0 && sem_init(&answered, 0, 0) == 0);
    start_thread(helper, NULL);
    for (int i = argc > 2 ? 2 : 0; i > 0; i--) start_thread(rival, NULL);
    const int has_helper =
        IS("mutex") || IS("rwlock") || IS("semaphore") || IS("pipe") || IS("preempted") || IS("busy-holder");
    for (int request = 1; request <= requests; request++) {
        const int is_slow = request % every == 0;
        if (is_slow && has_helper) {
            is_held = 0;
            sem_post(&asked);
            while (!is_held && !IS("preempted")) sched_yield();
        }
        handle(is_slow);
    }
}
