// Something of everything that the timeline shows: two threads, a fiber, phases, a counter, a flow, one slow
// call among quick ones, and names that look like markup. With an argument it ends in a crash.
#include "../cases/case.h"

#include <luge/luge.h>
#include <pthread.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

enum { REQUESTS = 300, SLOW_REQUEST = 123 };

static volatile long sink;
static _Atomic int job_is_taken;
static ucontext_t home, fiber;

FN void digest(int rounds) {
    for (int i = 0; i < rounds; i++) sink += i;
}

FN void nap(void) {
    usleep(200000);
    sink++;
}

FN void serve(int request) {
    digest(20000);
    if (request == SLOW_REQUEST) nap();
    digest(10000);
    sink++;
}

FN void in_fiber(void) {
    for (;;) {
        digest(100000);
        swapcontext(&fiber, &home);
    }
}

FN void* helper(void* unused) {
    luge_name_thread("<b>helper</b>");
    luge_flow("job", 1, LUGE_FLOW_END);
    job_is_taken = 1;
    const luge_phase_t* phase = luge_phase("<img src=x onerror=alert(1)>");
    const luge_value_t value = luge_text("<script>alert(2)</script>");
    luge_phase_start(phase);
    luge_annotate("<i>key</i>", &value);
    digest(3000000);
    luge_phase_stop(phase);
    return unused;
}

int main(int argc, char** argv) {
    (void)argv;
    static char stack[1 << 16];
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber, in_fiber, 0);

    pthread_t thread;
    luge_flow("job", 1, LUGE_FLOW_START);
    pthread_create(&thread, NULL, helper, NULL);
    while (!job_is_taken)
        continue;  // so that the flow ends before the slow request, however busy the machine
    for (int request = 0; request < REQUESTS; request++) {
        serve(request);
        luge_counter("served", request + 1);
        if (request % 50 == 0) swapcontext(&home, &fiber);
    }
    pthread_join(thread, NULL);
    if (argc > 1) raise(SIGSEGV);
}
