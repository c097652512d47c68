// Three ranks. In each function that main runs, rank 1 dawdles, and rank 0 has to wait for it.
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define MPI_Allreduce_init MPIX_Allreduce_init
#endif

#define NI __attribute__((noipa))
#define W MPI_COMM_WORLD
#define LARGE (1 << 20)

static int rank, in[LARGE], out[LARGE], flag;
static MPI_Request request;
static MPI_Comm line, inter;
static MPI_Win window;
static MPI_File file;

NI void dawdle(void) { usleep(100000); }
static void be_late(void) { rank == 1 ? dawdle() : (void)0; }
static void await(void) { MPI_Wait(&request, MPI_STATUS_IGNORE); }

NI void late_to_post(void) { be_late(), MPI_Iallreduce(out, in, 1, MPI_INT, MPI_SUM, W, &request), await(); }

NI void late_to_complete(void) {
    MPI_Iallreduce(out, in, LARGE / 8, MPI_INT, MPI_SUM, W, &request);
    be_late();
    await();
}

NI void any_of(void) {
    be_late();
    MPI_Ibarrier(W, &request);
    MPI_Waitany(1, &request, &flag, MPI_STATUS_IGNORE);
}

NI void persistent(void) {
    MPI_Allreduce_init(out, in, 1, MPI_INT, MPI_SUM, W, MPI_INFO_NULL, &request);
    MPI_Start(&request), await();
    be_late();
    MPI_Start(&request), await();
    MPI_Request_free(&request);
}

NI void neighbours(void) { be_late(), MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, line); }

NI void neighbours_later(void) {
    be_late();
    MPI_Ineighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, line, &request), await();
}

NI void making_groups_meet(void) {
    MPI_Comm side;
    MPI_Comm_split(W, rank == 1, -rank, &side);
    be_late();
    MPI_Intercomm_create(side, 0, W, rank == 1 ? 2 : 1, 0, &inter);
}

NI void between_groups(void) { be_late(), MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, inter); }
NI void from_other_group(void) { be_late(), MPI_Bcast(in, 1, MPI_INT, rank == 1 ? MPI_ROOT : 0, inter); }

NI void making_window(void) {
    int* memory;
    be_late();
    MPI_Win_allocate(64, sizeof(int), MPI_INFO_NULL, W, &memory, &window);
}

NI void fence(void) {
    MPI_Win_fence(0, window);
    if (rank == 1) dawdle(), MPI_Put(out, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
}

static void epoch(int origin, int target) {
    MPI_Group all, other;
    MPI_Comm_group(W, &all);
    MPI_Group_incl(all, 1, rank == origin ? &target : &origin, &other);
    be_late();
    if (rank == target) MPI_Win_post(other, 0, window), MPI_Win_wait(window);
    if (rank != origin) return;
    MPI_Win_start(other, 0, window);
    MPI_Put(out, 1, MPI_INT, target, 0, 1, MPI_INT, window);
    MPI_Win_complete(window);
}

NI void late_origin(void) { epoch(1, 0); }
NI void late_target(void) { epoch(0, 1); }

NI void held_lock(void) {
    if (rank == 0) MPI_Recv(in, 1, MPI_INT, 1, 0, W, MPI_STATUS_IGNORE);
    if (rank == 2) return;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, window);
    MPI_Get(in, 1, MPI_INT, 2, 0, 1, MPI_INT, window);
    MPI_Win_flush(2, window);
    if (rank == 1) MPI_Send(out, 1, MPI_INT, 0, 0, W), dawdle();
    MPI_Win_unlock(2, window);
}

NI void busy_target(void) {
    if (rank == 1) MPI_Send(out, 1, MPI_INT, 0, 0, W), dawdle();
    if (rank != 0) return;
    MPI_Recv(in, 1, MPI_INT, 1, 0, W, MPI_STATUS_IGNORE);
    MPI_Win_lock_all(0, window);
    MPI_Fetch_and_op(out, in, MPI_INT, 1, 0, MPI_SUM, window);
    MPI_Win_unlock_all(window);
}

NI void busy_source(void) {
    if (rank == 0) MPI_Win_lock_all(0, window);
    MPI_Barrier(W);
    be_late();
    if (rank != 0) return;
    usleep(20000);
    MPI_Rget_accumulate(out, 2, MPI_INT, in, 2, MPI_INT, 1, 0, 2, MPI_INT, MPI_SUM, window, &request),
        await();
    MPI_Win_unlock_all(window);
}

NI void freeing_window(void) { be_late(), MPI_Win_free(&window); }

NI void opening(void) {
    be_late();
    MPI_File_open(W, "data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                  &file);
}

NI void writing(void) {
    be_late(), MPI_File_write_at_all(file, 4 * rank, out, 1, MPI_INT, MPI_STATUS_IGNORE);
}
NI void closing(void) { be_late(), MPI_File_close(&file); }

static void poll_for_message(void (*pause)(void)) {
    if (rank == 1) dawdle(), MPI_Send(out, 1, MPI_INT, 0, 0, W);
    if (rank != 0) return;
    MPI_Irecv(in, 1, MPI_INT, 1, 0, W, &request);
    while (MPI_Test(&request, &flag, MPI_STATUS_IGNORE), !flag) pause();
}

static void look_at_clock(void) { MPI_Wtime(); }
static void nap(void) { usleep(2000); }
static void give_way(void) { sched_yield(); }

NI void polling(void) { poll_for_message(look_at_clock); }
NI void polling_asleep(void) { poll_for_message(nap); }
NI void polling_politely(void) { poll_for_message(give_way); }

NI void polling_probe(void) {
    if (rank == 1) dawdle(), MPI_Send(out, 1, MPI_INT, 0, 0, W);
    if (rank != 0) return;
    while (MPI_Iprobe(MPI_ANY_SOURCE, 0, W, &flag, MPI_STATUS_IGNORE), !flag) continue;
    MPI_Recv(in, 1, MPI_INT, 1, 0, W, MPI_STATUS_IGNORE);
}

NI void polling_barrier(void) {
    be_late();
    MPI_Ibarrier(W, &request);
    while (MPI_Testall(1, &request, &flag, MPI_STATUSES_IGNORE), !flag) continue;
}

NI void receiver_posts_late(void) {
    if (rank == 0) MPI_Ssend(out, 1, MPI_INT, 1, 0, W);
    if (rank != 1) return;
    dawdle();
    MPI_Irecv(in, 1, MPI_INT, 0, 0, W, &request);
    usleep(20000);
    await();
}

NI void sender_computes(void) {
    if (rank == 0) MPI_Recv(in, LARGE, MPI_INT, 1, 0, W, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Isend(out, LARGE, MPI_INT, 0, 0, W, &request), dawdle(), await();
}

NI void partitions(void) {
#if MPI_VERSION >= 4  // Open MPI 5.0 has partitions too, but hangs in this
    if (rank == 2) return;
    if (rank == 0) MPI_Precv_init(in, 2, 8, MPI_INT, 1, 0, W, MPI_INFO_NULL, &request);
    if (rank == 1) MPI_Psend_init(out, 2, 8, MPI_INT, 0, 0, W, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    if (rank == 1) MPI_Pready(0, request), dawdle(), MPI_Pready(1, request);
    await();
    MPI_Request_free(&request);
#endif
}

// Rank 0 does not wait in this one: it computes until the message is there.
NI void compute(void) {
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 1000000);
}
NI void overlapping(void) { poll_for_message(compute); }

// Rank 2 comes last to the barrier, but only because it has waited for rank 1.
NI void relay(void) {
    if (rank == 1) dawdle(), MPI_Send(out, 1, MPI_INT, 2, 0, W);
    if (rank == 2) MPI_Recv(in, 1, MPI_INT, 1, 0, W, MPI_STATUS_IGNORE), usleep(1000);
    MPI_Barrier(W);
}

// Nothing says whom a generalised request waits for.
static int query(void* state, MPI_Status* status) { return MPI_SUCCESS; }
static int release(void* state) { return MPI_SUCCESS; }
static int cancel(void* state, int is_complete) { return MPI_SUCCESS; }
NI void unknown_cause(void) {
    MPI_Grequest_start(query, release, cancel, NULL, &request);
    for (const double start = MPI_Wtime(); MPI_Wtime() < start + 0.1;)
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE), nap();
    MPI_Grequest_complete(request);
    await();
}

int main(int count, char** words) {
    void (*const cases[])(void) = {late_to_post,
                                   late_to_complete,
                                   any_of,
                                   persistent,
                                   neighbours,
                                   neighbours_later,
                                   making_groups_meet,
                                   between_groups,
                                   from_other_group,
                                   making_window,
                                   fence,
                                   late_origin,
                                   late_target,
                                   held_lock,
                                   busy_target,
                                   busy_source,
                                   freeing_window,
                                   opening,
                                   writing,
                                   closing,
                                   polling,
                                   polling_asleep,
                                   polling_politely,
                                   polling_probe,
                                   polling_barrier,
                                   receiver_posts_late,
                                   sender_computes,
                                   partitions,
                                   overlapping};
    MPI_Init(&count, &words);
    MPI_Comm_rank(W, &rank);
    if (count > 1 && strcmp(words[1], "relay") == 0) return MPI_Barrier(W), relay(), MPI_Finalize();
    if (count > 1) return unknown_cause(), MPI_Finalize();
    MPI_Cart_create(W, 1, (int[]){3}, (int[]){0}, 0, &line);
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) MPI_Barrier(W), cases[index]();
    MPI_Finalize();
}
