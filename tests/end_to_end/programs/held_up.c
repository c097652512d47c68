// Usage: held_up HOW. A helper runs `slow` while the main thread runs `quick`, which takes a third as long, and
// then waits for it in some way. Each does so three times, and then runs `last`, as long as `quick`.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif
#ifdef WITH_COZ
#include <coz.h>
#endif

#define SEPARATE __attribute__((noipa))

static double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// By its time on the CPU, which neither the machine's speed nor its load changes.
static inline __attribute__((always_inline)) void work(double ms) {
    for (const double end = cpu_ms() + ms; cpu_ms() < end;)
        for (volatile int step = 0; step < 20000; step++) continue;
}

SEPARATE void slow(void) { work(90); }
SEPARATE void quick(void) { work(30); }
SEPARATE void last(void) { work(30); }

static const char* how;
static int ends[2];
static volatile int flag;
static pthread_barrier_t barrier;

static int is(const char* word) { return strcmp(how, word) == 0; }

static void* help(void* nothing) {
    const uint64_t one = 1;
    slow();
    flag = 1;
    if (is("barrier")) pthread_barrier_wait(&barrier);
    if (ends[1] != 0 && write(ends[1], &one, sizeof one) != sizeof one) exit(1);
    return nothing;
}

static void connect_ends(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (void*)&address, size) != 0 || listen(listener, 1) != 0 ||
        getsockname(listener, (void*)&address, &size) != 0 || connect(ends[1], (void*)&address, size) != 0)
        exit(1);
    ends[0] = accept(listener, NULL, NULL);
}

SEPARATE void round_trip(void) {
    uint64_t word;
    pthread_t helper;
    flag = 0;
    const pid_t child = is("child") || is("crash") ? fork() : -1;
    if (child == 0) slow(), is("crash") ? abort() : _exit(0);
    if (child < 0) pthread_create(&helper, NULL, help, NULL);
    quick();
    if (child > 0) waitpid(child, NULL, 0);
    if (is("join")) pthread_join(helper, NULL);
    if (is("barrier")) pthread_barrier_wait(&barrier);
    if (is("spin"))
        while (!flag) continue;
    if (is("eventfd")) poll(&(struct pollfd){ends[0], POLLIN}, 1, -1);
    if (ends[0] != 0 && read(ends[0], &word, sizeof word) != sizeof word) exit(1);
    last();
}

int main(int count, char** words) {
    how = words[count - 1];
    pthread_barrier_init(&barrier, NULL, 2);
    if (is("pipe") && pipe(ends) != 0) return 1;
    if (is("socketpair")) socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    if (is("eventfd")) ends[0] = ends[1] = eventfd(0, 0);
    if (is("fifo") && mkfifo("fifo", 0600) == 0) ends[0] = ends[1] = open("fifo", O_RDWR);
    if (is("tcp")) connect_ends();
    if (is("slow") || is("quick") || is("last"))
        return is("slow") ? slow() : is("quick") ? quick() : last(), 0;
#ifdef WITH_MPI
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
    for (int round = 0; round < 3; round++) {
#if defined(WITH_MPI)
        MPI_Barrier(MPI_COMM_WORLD);
        rank == 0 ? quick() : slow();
        if (is("collective")) MPI_Barrier(MPI_COMM_WORLD);
        if (is("message") && rank == 0) MPI_Recv(&count, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (is("message") && rank == 1) MPI_Send(&count, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        if (rank == 0) last();
#elif defined(_OPENMP)
#pragma omp parallel for num_threads(2) schedule(static)
        for (int part = 0; part < 2; part++) part == 0 ? quick() : slow();
        last();
#elif defined(WITH_COZ)
        COZ_BEGIN("trip");
        round_trip();
        COZ_END("trip");
        COZ_PROGRESS_NAMED("done");
#else
        round_trip();
#endif
    }
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
