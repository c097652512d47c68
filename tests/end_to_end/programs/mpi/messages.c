// Every way to send and receive, on two ranks. Each message has a size of its own, which is also its content, so a
// wrong match shows. The program prints how many it sent.
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NI __attribute__((noinline))
#define W MPI_COMM_WORLD
#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), exit(9)))

static int rank, ranks, other, sent;
static char out[1 << 20], in[8][1 << 20];

static void send(int bytes, int tag, MPI_Comm comm, int peer) {
    MPI_Send(out, bytes, MPI_CHAR, peer, tag, comm);
    sent++;
}

static void receive(int bytes, int tag, MPI_Comm comm, int peer) {
    MPI_Status status;
    int count;
    MPI_Recv(in[0], sizeof in[0], MPI_CHAR, peer, tag, comm, &status);
    MPI_Get_count(&status, MPI_CHAR, &count);
    CHECK(count == bytes);
}

static MPI_Request post(int slot, int tag, int peer) {
    MPI_Request request;
    MPI_Irecv(in[slot], sizeof in[0], MPI_CHAR, peer, tag, W, &request);
    return request;
}

NI void blocking(void) {
    static char buffer[1000];
    MPI_Datatype triple;
    MPI_Type_contiguous(3, MPI_INT, &triple);
    MPI_Type_commit(&triple);
    if (rank == 0) {
        send(1, 5, W, 1), send(2, 6, W, 1), send(3, 5, W, 1);
        MPI_Ssend(out, 1, triple, 1, 7, W);
        MPI_Buffer_attach(buffer, sizeof buffer);
        MPI_Bsend(out, 4, MPI_CHAR, 1, 7, W);
        sent += 2;
    } else {
        receive(2, 6, W, 0), receive(1, MPI_ANY_TAG, W, MPI_ANY_SOURCE), receive(3, 5, W, MPI_ANY_SOURCE);
        MPI_Recv(in[0], 5, triple, 0, 7, W, MPI_STATUS_IGNORE);
        MPI_Probe(MPI_ANY_SOURCE, 7, W, MPI_STATUS_IGNORE);
        receive(4, 7, W, 0);
    }
    MPI_Type_free(&triple);
    MPI_Sendrecv(out, 20 + rank, MPI_CHAR, other, 8, in[0], 99, MPI_CHAR, other, 8, W, MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(in[0], 22, MPI_CHAR, other, 9, other, 9, W, MPI_STATUS_IGNORE);
    MPI_Send(out, 1, MPI_CHAR, MPI_PROC_NULL, 0, W);
    MPI_Recv(in[0], 1, MPI_CHAR, MPI_PROC_NULL, 0, W, MPI_STATUS_IGNORE);
    sent += 2;
}

NI void not_blocking(void) {
    MPI_Request requests[40];
    int index, flag = 0, done = 0, count, indices[3];
    if (rank == 0) {
        for (int bytes = 30; bytes < 42; bytes++) send(bytes, 1, W, 1);
        for (int i = 0; i < 40; i++) MPI_Isend(out, 100 + i, MPI_CHAR, 1, 2, W, &requests[i]);
        MPI_Waitall(40, requests, MPI_STATUSES_IGNORE);
        MPI_Issend(out, 500000, MPI_CHAR, 1, 3, W, &requests[0]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
        sent += 41;
        send(42, 4, W, 1), send(43, 4, W, 1), send(44, 4, W, 1);
        return;
    }
    for (int i = 0; i < 3; i++) requests[i] = post(i, 1, 0);
    for (int i = 2; i >= 0; i--) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    for (int i = 0; i < 3; i++) requests[2 - i] = post(i, i == 1 ? 1 : MPI_ANY_TAG, MPI_ANY_SOURCE);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 2; i++) requests[1 - i] = post(i, 1, 0);
    MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    while (!flag) MPI_Testany(2, requests, &index, &flag, MPI_STATUS_IGNORE);
    for (int i = 0; i < 3; i++) requests[i] = post(i, 1, 0);
    for (; done < 3; done += count) MPI_Testsome(3, requests, &count, indices, MPI_STATUSES_IGNORE);
    requests[0] = post(0, 1, 0);
    for (flag = 0; !flag;) MPI_Test(&requests[0], &flag, MPI_STATUS_IGNORE);
    for (int i = 0; i < 40; i++) MPI_Irecv(in[0] + 1000 * i, 1000, MPI_CHAR, 0, 2, W, &requests[39 - i]);
    MPI_Waitall(40, requests, MPI_STATUSES_IGNORE);
    receive(500000, 3, W, 0);

    requests[0] = post(0, 99, 0);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Message message;
    MPI_Mprobe(0, 4, W, &message, MPI_STATUS_IGNORE);
    receive(43, 4, W, 0);
    MPI_Mrecv(in[0], 100, MPI_CHAR, &message, MPI_STATUS_IGNORE);
    for (flag = 0; !flag;) MPI_Improbe(0, 4, W, &flag, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in[0], 100, MPI_CHAR, &message, MPI_STATUS_IGNORE);
}

NI void persistent(void) {
    MPI_Request requests[2];
    MPI_Send_init(out, 50 + rank, MPI_CHAR, other, 10, W, &requests[0]);
    MPI_Recv_init(in[0], 100, MPI_CHAR, MPI_ANY_SOURCE, 10, W, &requests[1]);
    for (int round = 0; round < 3; round++, sent++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

NI void communicators(void) {
    MPI_Comm first, second, reversed, alone, between;
    MPI_Comm_dup(W, &first);
    MPI_Comm_dup(W, &second);
    MPI_Comm_split(W, 0, -rank, &reversed);
    MPI_Comm_split(W, rank, 0, &alone);
    MPI_Intercomm_create(alone, 0, W, other, 77, &between);
    if (rank == 0) {
        send(60, 1, first, 1), send(61, 1, second, 1), send(62, 1, reversed, 0), send(63, 1, between, 0);
    } else {
        receive(63, 1, between, 0), receive(62, 1, reversed, 1), receive(61, 1, second, 0),
            receive(60, 1, first, 0);
    }
    MPI_Bcast(in[0], 64, MPI_CHAR, 0, reversed);
    // The ranks have made different communicators by now, and must still agree on this one.
    MPI_Comm_free(&first);
    MPI_Comm_dup(W, &first);
    rank == 0 ? send(65, 1, first, 1) : receive(65, 1, first, 0);
}

NI void errors(void) {
    MPI_Comm comm;
    MPI_Comm_dup(W, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK(MPI_Send(out, 1, MPI_DATATYPE_NULL, other, 1, comm) != MPI_SUCCESS);
    CHECK(MPI_Send(out, 1, MPI_CHAR, 99, 1, comm) != MPI_SUCCESS);
    if (rank == 0) send(70, 1, comm, 1);
    if (rank == 1) receive(70, 1, comm, 0);
}

NI void collectives(void) {
    int counts[2] = {3, 3}, places[2] = {0, 3};
    MPI_Request request;
    MPI_Allreduce(out, in[0], 2, MPI_DOUBLE, MPI_SUM, W);
    MPI_Gather(rank == 0 ? MPI_IN_PLACE : out, rank == 0 ? -1 : 5, rank == 0 ? MPI_DATATYPE_NULL : MPI_INT,
               in[0], rank == 0 ? 5 : -1, rank == 0 ? MPI_INT : MPI_DATATYPE_NULL, 0, W);
    MPI_Alltoallv(out, counts, places, MPI_INT, in[0], counts, places, MPI_INT, W);
    MPI_Ibcast(in[0], 7, MPI_CHAR, 1, W, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

NI void ends_in_barrier(void) { MPI_Barrier(W); }

NI void dawdle(void) {
    usleep(100000);
    sent += 0 * getpid();
}

// Rank 1 is late each time, and rank 0 waits in the function of that name.
NI void late_sender(void) { rank == 0 ? receive(1, 0, W, 1) : (dawdle(), send(1, 0, W, 0)); }

NI void late_receiver(void) {
    MPI_Request request;
    if (rank == 1) return dawdle(), receive(1, 0, W, 0);
    MPI_Issend(out, 1, MPI_CHAR, 1, 0, W, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

NI void late_member(void) {
    MPI_Request request;
    if (rank == 1) dawdle();
    MPI_Ibarrier(W, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void* exchange_in_thread(void* number) {
    for (int round = 0; round < 50; round++) {
        MPI_Request requests[2];
        const long tag = (long)number;
        MPI_Irecv(in[tag], 1000, MPI_CHAR, other, tag, W, &requests[0]);
        MPI_Isend(out, 100 * tag + round, MPI_CHAR, other, tag, W, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

NI void ring(int rounds, int pause_us) {
    for (int round = 0; round < rounds; round++, sent++) {
        MPI_Sendrecv(out, round + 1, MPI_CHAR, (rank + 1) % ranks, 0, in[0], 1000, MPI_CHAR,
                     (rank + ranks - 1) % ranks, 0, W, MPI_STATUS_IGNORE);
        if (pause_us > 0) usleep(pause_us);
    }
    MPI_Barrier(W);
}

int main(int count, char** words) {
    const char* use = count > 1 ? words[1] : "";
    int level;
    MPI_Init_thread(&count, &words, strcmp(use, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &level);
    MPI_Comm_rank(W, &rank);
    MPI_Comm_size(W, &ranks);
    other = 1 - rank;
    CHECK(MPI_Wtick() > 0 && MPI_Wtick() < 1);
    if (strcmp(use, "all") == 0) {
        blocking(), not_blocking(), persistent(), communicators(), collectives();
        ends_in_barrier(), ends_in_barrier();
    } else if (strcmp(use, "errors") == 0) {
        errors();
    } else if (strcmp(use, "fast ring") == 0) {
        ring(500, 0);
    } else if (strcmp(use, "late") == 0) {
        late_sender(), ends_in_barrier(), late_receiver(), ends_in_barrier(), late_member();
    } else if (strcmp(use, "threads") == 0) {
        pthread_t threads[2];
        for (long i = 0; i < 2; i++) pthread_create(&threads[i], NULL, exchange_in_thread, (void*)i);
        for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
        sent = 100;
    } else {
        ring(strcmp(use, "slow ring") == 0 ? 100 : 5, strcmp(use, "slow ring") == 0 ? 5000 : 0);
        if (rank == 1 && strcmp(use, "abort") == 0) MPI_Abort(W, 3);
        if (rank == 1 && strcmp(use, "crash") == 0) raise(SIGKILL);
        MPI_Barrier(W);
    }
    MPI_Reduce(rank == 0 ? MPI_IN_PLACE : &sent, &sent, 1, MPI_INT, MPI_SUM, 0, W);
    if (rank == 0) printf("%d\n", sent);
    MPI_Finalize();
}
