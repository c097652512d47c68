// Works for some seconds of CPU time, and says how often it was stopped meanwhile. Macros make it mind a tracer.
#include "stress.h"

#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/times.h>

static long sleeps(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static void check_for_tracer(void) {
#ifdef READS_STATUS
    char text[4096] = "";
    FILE* status = fopen("/proc/self/status", "r");
    MUST(fread(text, 1, sizeof text - 1, status) > 0 && strstr(text, "TracerPid:\t0\n") != NULL);
    fclose(status);
#endif
#ifdef ASKS_FOR_TRACER
    const pid_t child = fork();
    if (child == 0) spin(0.03), _exit(ptrace(PTRACE_TRACEME, 0, 0, 0) != 0);
    int status = 0;
    MUST(waitpid(child, &status, 0) == child && status == 0);
#endif
}

static volatile sig_atomic_t is_told_to_end;
static void end(int signal) { is_told_to_end = 1; }

static double cpu_seconds_with_children(void) {
    struct tms ticks;
    times(&ticks);
    return cpu_seconds() + (double)(ticks.tms_cutime + ticks.tms_cstime) / (double)sysconf(_SC_CLK_TCK);
}

int main(int argc, char** argv) {
    signal(SIGUSR1, end);
    grow_up();
    printf("%d\n", getpid());
    fflush(stdout);
    long stops = 0;
    for (const double until = cpu_seconds() + atof(argv[1]);
         cpu_seconds_with_children() < until && !is_told_to_end;) {
        const long before = sleeps();
        for (volatile int turn = 0; turn < 1000000; turn++) continue;
        stops += sleeps() - before;
        check_for_tracer();
    }
    printf("%ld\n", stops);
}
