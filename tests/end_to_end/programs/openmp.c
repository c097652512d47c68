/* Uses OpenMP in the way that its argument names, on three threads. */
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static long total;

KEPT void add(long value) { __atomic_fetch_add(&total, value, __ATOMIC_RELAXED); }

KEPT void regions(void) {
    for (int round = 0; round < 5; round++) {
#pragma omp parallel /* first */
        {
#pragma omp for schedule(dynamic)
            for (int index = 0; index < 12; index++) add(index + round);
            add(1);
#pragma omp barrier
#pragma omp sections
            {
#pragma omp section
                add(2);
#pragma omp section
                add(3);
            }
#pragma omp critical
            add(4);
        }
    }
#pragma omp parallel for schedule(guided) /* second */
    for (int index = 0; index < 30; index++) add(index);
}

KEPT void nested(void) {
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    {
#pragma omp parallel num_threads(2)
        add(omp_get_ancestor_thread_num(1));
        add(1);
    }
    add(1);
}

KEPT void locks(void) {
    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest);
    omp_set_lock(&lock);
#pragma omp parallel
    {
        add(omp_test_lock(&lock));
        omp_set_nest_lock(&nest);
        omp_set_nest_lock(&nest);
        add(1);
        omp_unset_nest_lock(&nest);
        omp_unset_nest_lock(&nest);
    }
    omp_unset_lock(&lock);
}

KEPT long fibonacci(int n) {
    long first = 0, second = 0;
    if (n < 2) return n;
#pragma omp task shared(first)
    first = fibonacci(n - 1);
#pragma omp task shared(second)
    second = fibonacci(n - 2);
#pragma omp taskwait
    return first + second;
}

KEPT void tasks(void) {
    long chain = 1, sum = 0;
#pragma omp parallel
#pragma omp single nowait
    {
        add(fibonacci(10));
        for (int index = 0; index < 8; index++) {
#pragma omp task depend(inout : chain) shared(chain) /* dependent */
            chain = 3 * chain + index;
        }
#pragma omp taskloop num_tasks(4)
        for (int index = 0; index < 40; index++) add(index);
    }
#pragma omp parallel reduction(task, + : sum)
#pragma omp task in_reduction(+ : sum)
    sum += 7;
    add(chain + sum);
}

KEPT void untied(void) {
#pragma omp parallel
    for (int index = 0; index < 50; index++) {
#pragma omp task untied
        {
            add(1);
#pragma omp taskyield
            add(2);
        }
    }
    add(1);
}

KEPT void cancelled(void) {
#pragma omp parallel
    {
#pragma omp for schedule(dynamic)
        for (int index = 0; index < 100; index++) {
#pragma omp cancel for if (index == 5)
        }
        add(1);
    }
    /* After a cancelled loop in the same region, libomp 14 can hang here. */
#pragma omp parallel
    {
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
#pragma omp barrier
        add(1);
    }
}

KEPT void ordered(void) {
#pragma omp parallel for ordered schedule(dynamic)
    for (int index = 0; index < 9; index++) {
#pragma omp ordered
        total = 2 * total + index;
    }
}

KEPT void teams(void) {
#pragma omp teams num_teams(2) thread_limit(1)
#pragma omp parallel
    add(1);
}

/* Thread 2 works for 60 ms after the others have stopped. The workers are then idle for a while. */
KEPT void uneven(void) {
    for (int round = 0; round < 2; round++) {
        int done = 0;
#pragma omp parallel
        if (omp_get_thread_num() != 2) {
            __atomic_fetch_add(&done, 1, __ATOMIC_SEQ_CST);
        } else {
            while (__atomic_load_n(&done, __ATOMIC_SEQ_CST) < 2) usleep(100);
            usleep(60000);
        }
        usleep(100000);
    }
}

KEPT void killed(void) {
#pragma omp parallel
    {
#pragma omp barrier
        if (omp_get_thread_num() == 1) raise(SIGKILL);
    }
}

int main(int argc, char** argv) {
    const struct {
        const char* name;
        void (*run)(void);
    } ways[] = {{"regions", regions}, {"nested", nested},       {"locks", locks},   {"tasks", tasks},
                {"untied", untied},   {"cancelled", cancelled}, {"uneven", uneven}, {"killed", killed},
                {"ordered", ordered}, {"teams", teams}};
    omp_set_num_threads(3);
    for (size_t index = 0; argc > 1 && index < sizeof ways / sizeof *ways; index++)
        if (strcmp(argv[1], ways[index].name) == 0) ways[index].run();
    printf("%ld\n", total);
    return 3;
}
