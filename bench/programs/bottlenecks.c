// Usage: bottlenecks SHAPE [SCALE]. Threads in the shapes in which a heavy function may or may not hold a run
// up.
//
// Each function has a knob: FASTER="solve 50" halves the work of `solve`. Build with -DWITH_MPI for `ranks`.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static char faster[64];
static double saved_percent;
static double scale = 1;

// A unit takes about a millisecond.
static long steps_for(const char* function, double units) {
    return (long)(units * scale * 800000 * (strcmp(function, faster) == 0 ? 1 - saved_percent / 100 : 1));
}

// On one line, which is what Coz speeds up.
// clang-format off
#define WORK(name) __attribute__((noipa)) void name(double units) { uint64_t value = 1; for (long left = steps_for(#name, units); left > 0; left--) { value = value * value + 3; __asm__ volatile("" : "+r"(value)); } }
WORK(heavy)
WORK(light)
WORK(finish)
WORK(parse)
WORK(transform)
WORK(emit)
WORK(prepare)
WORK(update)
WORK(solve)
WORK(assemble)
WORK(reduce)
// clang-format on

static void run_threads(long count, void* (*start)(void*)) {
    pthread_t threads[count];
    for (long index = 0; index < count; index++) pthread_create(&threads[index], NULL, start, (void*)index);
    for (long index = 0; index < count; index++) pthread_join(threads[index], NULL);
}

static void* unequal(void* index) {
    index == NULL ? heavy(300) : light(180);
    return NULL;
}

static void* crowded(void* index) {
    index == NULL ? heavy(240) : light(70);
    return NULL;
}

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t has_room, has_item;
    int items;
} queue_t;

static queue_t queues[2];

static void put(queue_t* queue) {
    pthread_mutex_lock(&queue->mutex);
    while (queue->items == 8) pthread_cond_wait(&queue->has_room, &queue->mutex);
    queue->items++;
    pthread_cond_signal(&queue->has_item);
    pthread_mutex_unlock(&queue->mutex);
}

static void take(queue_t* queue) {
    pthread_mutex_lock(&queue->mutex);
    while (queue->items == 0) pthread_cond_wait(&queue->has_item, &queue->mutex);
    queue->items--;
    pthread_cond_signal(&queue->has_room);
    pthread_mutex_unlock(&queue->mutex);
}

static void* stage(void* index) {
    const long number = (long)index;
    for (int item = 0; item < 150; item++) {
        if (number > 0) take(&queues[number - 1]);
        number == 0 ? parse(1) : number == 1 ? transform(2.4) : emit(0.5);
        if (number < 2) put(&queues[number]);
    }
    return NULL;
}

static pthread_mutex_t table_lock;

static void* contending(void* index) {
    for (int round = 0; round < 120; round++) {
        prepare(0.7);
        pthread_mutex_lock(&table_lock);
        update(1);
        pthread_mutex_unlock(&table_lock);
    }
    return index;
}

static pthread_barrier_t barrier;

static void* in_lockstep(void* index) {
    for (int round = 0; round < 70; round++) {
        index == NULL ? solve(3) : assemble(2);
        pthread_barrier_wait(&barrier);
        index == NULL ? solve(0.5) : reduce(2);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void* pooled(void* index) {
    enum { kTasks = 240, kWorkers = 2 };
    static int taken;
    for (int task = 0; index == NULL && task < kTasks + kWorkers; task++) {
        if (task < kTasks) parse(0.6);
        put(&queues[0]);
    }
    while (index != NULL) {
        take(&queues[0]);
        const int task = __atomic_fetch_add(&taken, 1, __ATOMIC_RELAXED);
        if (task >= kTasks) break;
        task % 5 == 0 ? heavy(7) : light(1);
    }
    return NULL;
}

static void ask_a_child(void) {
    int requests[2], answers[2];
    char byte = 0;
    if (pipe(requests) != 0 || pipe(answers) != 0) exit(1);
    const pid_t child = fork();
    for (int round = 0; round < 80; round++) {
        if (child != 0) prepare(1);
        if ((child == 0 ? read(requests[0], &byte, 1) : write(requests[1], &byte, 1)) != 1) exit(1);
        child == 0 ? solve(3) : light(1.5);
        if ((child == 0 ? write(answers[1], &byte, 1) : read(answers[0], &byte, 1)) != 1) exit(1);
    }
    if (child != 0) waitpid(child, NULL, 0);
}

#ifdef WITH_MPI
static void exchange(void) {
    int rank;
    double own = 1, other;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 150; round++) {
        rank == 0 ? solve(3) : assemble(2);
        MPI_Sendrecv(&own, 1, MPI_DOUBLE, 1 - rank, 0, &other, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        reduce(rank == 0 ? 1.5 : 0.5);
        MPI_Allreduce(&own, &other, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
#endif

int main(int count, char** words) {
    if (getenv("FASTER") != NULL && sscanf(getenv("FASTER"), "%63s %lf", faster, &saved_percent) != 2)
        return 2;
    const char* shape = count > 1 ? words[1] : "";
    if (count > 2) scale = atof(words[2]);
    pthread_barrier_init(&barrier, NULL, 2);
    if (strcmp(shape, "join") == 0) run_threads(2, unequal), finish(60);
    if (strcmp(shape, "pipeline") == 0) run_threads(3, stage);
    if (strcmp(shape, "lock") == 0) run_threads(3, contending);
    if (strcmp(shape, "barrier") == 0) run_threads(2, in_lockstep);
    if (strcmp(shape, "pool") == 0) run_threads(3, pooled);
    if (strcmp(shape, "crowd") == 0) run_threads(7, crowded);
    if (strcmp(shape, "pipes") == 0) ask_a_child();
#ifdef WITH_MPI
    if (strcmp(shape, "ranks") == 0) exchange();
#endif
    // The commands of a build.
    if (strcmp(shape, "generate") == 0) prepare(1);
    if (strcmp(shape, "large") == 0) heavy(1);
    if (strcmp(shape, "small") == 0) light(1);
    if (strcmp(shape, "link") == 0) finish(1);
    return 0;
}
