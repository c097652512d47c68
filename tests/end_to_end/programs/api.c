// Uses luge.h in the way that the first argument names. With a second argument, it opens a tracer there first.
#define _GNU_SOURCE
#include <errno.h>
#include <luge/luge.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define FN __attribute__((noinline, noipa))
#define EXPECT(call, wanted)                                                  \
    do {                                                                      \
        long long got = (long long)(call);                                    \
        if (got != (wanted)) {                                                \
            fprintf(stderr, "line %d: %s gave %lld\n", __LINE__, #call, got); \
            _exit(99);                                                        \
        }                                                                     \
    } while (0)
#define OK(call) EXPECT(call, LUGE_OK)

static volatile long sink;
static luge_tracer_t tracer;

FN void work(void) { sink += 1; }
static void timed(const char* name) {
    OK(luge_phase_start(luge_phase(name)));
    work();
    OK(luge_phase_stop(luge_phase(name)));
}
static void on_thread(void* (*function)(void*), void* argument) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, function, argument));
    OK(pthread_join(thread, NULL));
}

FN void recurse(int depth) {
    OK(luge_phase_start(luge_phase("level")));
    if (depth > 1) recurse(depth - 1);
    OK(luge_phase_stop(luge_phase("level")));
    sink += 1;
}
FN int ends_in_stop(const luge_phase_t* phase) {
    luge_phase_start(phase);
    work();
    return luge_phase_stop(phase);
}
static void nesting(void) {
    errno = EDOM;
    OK(luge_phase_start(luge_phase("outer")));
    for (int i = 0; i < 3; i++) timed("inner");
    recurse(40);
    OK(ends_in_stop(luge_phase("tail")));
    OK(luge_phase_stop(luge_phase("outer")));
    EXPECT(errno, EDOM);
}

FN void begin(const char* name) { OK(luge_phase_start(luge_phase(name))); }
FN void end(const char* name) { OK(luge_phase_stop(luge_phase(name))); }
FN void nap(void) {
    usleep(20000);
    sink += 1;
}
static void crossing(void) {
    begin("first");
    nap();
    begin("second");
    nap();
    end("first");
    nap();
    end("second");
}

static void* consume(void* range) {
    OK(luge_name_thread("the consumer, whose name is long"));
    OK(luge_flow("job", 7, LUGE_FLOW_END));
    usleep(20000);
    OK(luge_range_stop(*(int64_t*)range));
    return NULL;
}
static void events(void) {
    int64_t range = luge_range_start(luge_phase("request"));
    EXPECT(range, 1);
    OK(luge_range_stop(luge_range_start(luge_phase("overlap"))));
    EXPECT(luge_range_start(luge_phase("never stopped")), 3);
    OK(luge_flow("job", 7, LUGE_FLOW_START));
    on_thread(consume, &range);

    const luge_value_t size = luge_uint(UINT64_MAX);
    OK(luge_phase_start(luge_phase("load")));
    OK(luge_annotate("size", &size));
    OK(luge_counter("queue", -2.5));
    OK(luge_counter("queue", INFINITY));
    OK(luge_phase_stop(luge_phase("load")));
    OK(luge_mark("=SUM(A1)\n\"quoted\", \x1b[31m\xff"));
    OK(luge_custom_event("packet", "\x00\xab\xff", 3));
    OK(luge_custom_event("empty", NULL, 0));

    const luge_field_t fields[] = {{"i", LUGE_INT},  {"u", LUGE_UINT},    {"d", LUGE_DOUBLE},
                                   {"t", LUGE_TEXT}, {"b\"", LUGE_BYTES}, {"p", LUGE_POINTER}};
    const luge_value_t values[] = {luge_int(INT64_MIN), luge_uint(5),        luge_double(0.1),
                                   luge_text("né\x1b"), luge_bytes("ab", 2), luge_pointer((void*)0xf00)};
    const luge_event_type_t* type = luge_event_type("all types", fields, 6);
    EXPECT(type == luge_event_type("all types", fields, 6), 1);
    OK(luge_typed_event(type, values, 6));
}

static void large(void) {
    static char bytes[LUGE_MAX_VALUE_BYTES + 1000], name[LUGE_MAX_NAME_BYTES + 100];
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (char)(i % 251);
    OK(luge_custom_event("whole", bytes, LUGE_MAX_VALUE_BYTES));
    OK(luge_custom_event("cut", bytes, sizeof bytes));
    for (size_t i = 0; i + 2 < sizeof name; i += 2) memcpy(name + i, "é", 2);
    timed(name);
}

static void misuse(void) {
    const luge_phase_t* phase = luge_phase("sound");
    const luge_value_t no_text = luge_text(NULL), number = luge_int(1),
                       junk = {(luge_value_type_t)77, {0}, 0};
    const luge_field_t twice[] = {{"a", LUGE_INT}, {"a", LUGE_INT}}, unnamed = {NULL, LUGE_INT};
    luge_kinds_t kinds = 5;
    EXPECT(luge_phase(NULL), 0);
    EXPECT(luge_phase_start(NULL), LUGE_ERROR_ARGUMENT);
    EXPECT(luge_phase_stop(NULL), LUGE_ERROR_ARGUMENT);
    EXPECT(luge_phase_stop(phase), LUGE_ERROR_NOT_STARTED);
    timed("sound");
    EXPECT(luge_phase_stop(phase), LUGE_ERROR_NOT_STARTED);
    EXPECT(luge_group_pop("none"), LUGE_ERROR_NOT_STARTED);
    EXPECT(luge_range_start(NULL), LUGE_ERROR_ARGUMENT);
    EXPECT(luge_range_stop(1), LUGE_ERROR_NOT_STARTED);
    EXPECT(luge_range_stop(-1), LUGE_ERROR_NOT_STARTED);
    EXPECT(luge_mark(NULL), LUGE_ERROR_ARGUMENT);
    EXPECT(luge_counter(NULL, 1), LUGE_ERROR_ARGUMENT);
    EXPECT(luge_annotate("key", NULL), LUGE_ERROR_ARGUMENT);
    EXPECT(luge_annotate("key", &no_text), LUGE_ERROR_ARGUMENT);
    EXPECT(luge_annotate("key", &junk), LUGE_ERROR_ARGUMENT);
    EXPECT(luge_flow("flow", 1, (luge_flow_step_t)0), LUGE_ERROR_ARGUMENT);
    EXPECT(luge_custom_event("event", NULL, 1), LUGE_ERROR_ARGUMENT);
    EXPECT(luge_event_type("type", twice, 2), 0);
    EXPECT(luge_event_type("type", &unnamed, 1), 0);
    EXPECT(luge_typed_event(NULL, &number, 1), LUGE_ERROR_ARGUMENT);
    EXPECT(luge_typed_event(luge_event_type("type", twice, 1), &number, 0), LUGE_ERROR_ARGUMENT);
    EXPECT(luge_typed_event(luge_event_type("type", twice, 1), &junk, 1), LUGE_ERROR_ARGUMENT);
    EXPECT(luge_name_thread(NULL), LUGE_ERROR_ARGUMENT);
    EXPECT(luge_parse_kinds("phase,phases", &kinds), LUGE_ERROR_ARGUMENT);
    EXPECT(kinds, 5);
    EXPECT(luge_set_kinds(1 << 20), LUGE_ERROR_ARGUMENT);
    EXPECT(luge_pause((luge_scope_t)0), LUGE_ERROR_ARGUMENT);
    EXPECT(luge_tracer_open(NULL), LUGE_ERROR_ARGUMENT);
    EXPECT(luge_tracer_close(0), LUGE_ERROR_CLOSED);
    EXPECT(luge_tracer_close(12345), LUGE_ERROR_CLOSED);
    EXPECT(luge_tracer_open("/proc/none/trace"), LUGE_ERROR_OUTPUT);
    EXPECT(strstr(luge_last_error(), "/proc/none/trace") != NULL, 1);
    EXPECT(waitpid(-1, NULL, WNOHANG | __WALL), -1);
}

static void many_ranges(void) {
    for (int i = 0; i < LUGE_MAX_OPEN_RANGES; i++) EXPECT(luge_range_start(luge_phase("range")), i + 1);
    EXPECT(luge_range_start(luge_phase("range")), LUGE_ERROR_LIMIT);
    OK(luge_range_stop(5));
    EXPECT(luge_range_stop(5), LUGE_ERROR_NOT_STARTED);
    OK(luge_range_stop(luge_range_start(luge_phase("range"))));
}

FN void hidden(void) { sink += 1; }
FN void hot(void) { sink += 1; }
static void* be_seen(void* unused) {
    timed("seen");
    return unused;
}
static void* be_hidden(void* unused) {
    EXPECT(luge_is_recording(LUGE_KINDS_ALL), 0);
    hidden();
    timed("unseen");
    return unused;
}
static void pausing(void) {
    for (int i = 0; i < 3000000; i++) hot();
    for (luge_scope_t scope = LUGE_PROCESS; scope <= LUGE_THIS_THREAD; scope++) {
        OK(luge_phase_start(luge_phase("same")));
        OK(luge_pause(scope));
        OK(luge_pause(scope));
        be_hidden(NULL);
        for (int i = 0; i < 100000; i++) hot();
        on_thread(scope == LUGE_PROCESS ? be_hidden : be_seen, NULL);
        OK(luge_phase_start(luge_phase("same")));
        OK(luge_resume(scope));
        OK(luge_phase_stop(luge_phase("same")));
        be_seen(NULL);
        OK(luge_phase_stop(luge_phase("same")));
        for (int i = 0; i < 100000; i++) hot();
    }
    OK(luge_pause(LUGE_NEW_THREADS));
    on_thread(be_hidden, NULL);
    be_seen(NULL);
}

static void one_of_each(const char* name) {
    timed(name);
    OK(luge_counter(name, 1));
    OK(luge_custom_event(name, "", 0));
    OK(luge_typed_event(luge_event_type(name, NULL, 0), NULL, 0));
}
static void kinds(void) {
    luge_kinds_t chosen = 0;
    printf("%#x %d\n", luge_kinds(), luge_is_recording(LUGE_KIND_COUNTER));
    one_of_each("before");
    OK(luge_parse_kinds("counter, typed", &chosen));
    OK(luge_set_kinds(chosen));
    EXPECT(luge_kinds(), LUGE_KIND_COUNTER | LUGE_KIND_TYPED);
    EXPECT(luge_is_recording(LUGE_KIND_PHASE), 0);
    one_of_each("after");
}

static void* churn(void* unused) {
    char name[32];
    for (int i = 0; i < 50000; i++) {
        snprintf(name, sizeof name, "name %d", i % 500);
        timed(name);
        if (i % 100 == 0) OK(luge_range_stop(luge_range_start(luge_phase("range"))));
    }
    return unused;
}
static volatile int ticks;
static void on_tick(int signal) {
    timed("tick");
    OK(luge_counter("signal", signal));
    __atomic_fetch_add(&ticks, 1, __ATOMIC_RELAXED);
}
static void threads(void) {
    pthread_t all[8];
    struct itimerval often = {{0, 200}, {0, 200}}, never = {{0, 0}, {0, 0}};
    signal(SIGALRM, on_tick);
    setitimer(ITIMER_REAL, &often, NULL);
    for (int i = 0; i < 8; i++) OK(pthread_create(&all[i], NULL, churn, NULL));
    for (int i = 0; i < 8; i++) OK(pthread_join(all[i], NULL));
    setitimer(ITIMER_REAL, &never, NULL);
    signal(SIGALRM, SIG_IGN);
    printf("%d\n", ticks);
}

static ucontext_t fiber, home;
static void in_fiber(void) {
    luge_phase_start(luge_phase("travels"));
    swapcontext(&fiber, &home);
    luge_phase_stop(luge_phase("travels"));
}
static void* carry(void* unused) {
    swapcontext(&home, &fiber);
    return unused;
}
static void fibers(void) {
    static char stack[1 << 17];
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &home;
    makecontext(&fiber, in_fiber, 0);
    on_thread(carry, NULL);
    on_thread(carry, NULL);
}

static void forking(void) {
    OK(luge_phase_start(luge_phase("both")));
    const pid_t child = fork();
    timed(child == 0 ? "child" : "parent");
    OK(luge_phase_stop(luge_phase("both")));
    if (child == 0) exit(0);
    int status = -1;
    EXPECT(waitpid(child, &status, 0), child);
    EXPECT(status, 0);
    if (vfork() == 0) _exit(0);
    timed("afterwards");
}

static void snapshot(void) {
    timed("before");
    OK(luge_snapshot("saved-%arg1%.trace"));
    timed("after");
}

static void slow_phase(void) {
    for (int i = 0; i < 50; i++) {
        OK(luge_phase_start(luge_phase("request")));
        if (i == 20) usleep(300000);
        OK(luge_phase_stop(luge_phase("request")));
    }
}

static void slow_range(void) {
    for (int i = 0; i < 50; i++) {
        const int64_t range = luge_range_start(luge_phase("request"));
        if (i == 20) usleep(300000);
        OK(luge_range_stop(range));
    }
}

static int count_mappings(void) {
    int lines = 0;
    FILE* maps = fopen("/proc/self/maps", "r");
    for (int letter; (letter = getc(maps)) != EOF;) lines += letter == '\n';
    fclose(maps);
    return lines;
}
static volatile int is_done;
static void* keep_busy(void* unused) {
    while (!is_done) {
        timed("busy");
        OK(luge_counter("busy", 1));
    }
    return unused;
}
static void reopening(void) {
    pthread_t thread;
    int mappings = 0;
    OK(luge_phase_start(luge_phase("earlier")));
    OK(pthread_create(&thread, NULL, keep_busy, NULL));
    for (int round = 0; round < 20; round++) {
        const luge_tracer_t first = luge_tracer_open("first.trace");
        timed("in first");
        const luge_tracer_t second = luge_tracer_open("second.trace");
        timed("in both");
        OK(luge_phase_start(luge_phase("outlives")));
        OK(luge_tracer_close(first));
        EXPECT(luge_tracer_close(first), LUGE_ERROR_CLOSED);
        timed("in second");
        OK(luge_tracer_close(second));
        OK(luge_phase_stop(luge_phase("outlives")));
        if (round == 3) mappings = count_mappings();
    }
    EXPECT(count_mappings() < mappings + 16, 1);
    is_done = 1;
    OK(pthread_join(thread, NULL));
    OK(luge_phase_stop(luge_phase("earlier")));
}

static void at_end(void) { timed("handler"); }
static void ending(void) {
    const char* how = getenv("HOW");
    atexit(at_end);
    at_quick_exit(at_end);
    luge_range_start(luge_phase("open range"));
    OK(luge_phase_start(luge_phase("open")));
    for (int i = 0; i < 300007; i++) {
        timed("step");
        if (i % 1000 == 0) OK(luge_range_stop(luge_range_start(luge_phase("range"))));
        if (i % 1000 == 0) OK(luge_counter("count", i));
    }
    if (strcmp(how, "exit") == 0) exit(3);
    if (strcmp(how, "_Exit") == 0) _Exit(3);
    if (strcmp(how, "quick_exit") == 0) quick_exit(3);
    if (strcmp(how, "abort") == 0) abort();
    if (strcmp(how, "exec") == 0) execl("/bin/sh", "sh", "-c", "exit 9", NULL);
    if (strcmp(how, "wait") == 0) {
        printf("%d\n", getpid());
        fflush(stdout);
        getchar();
        for (int i = 0; i < 2000000; i++) timed("later");
        printf("%d\n", luge_tracer_close(tracer));
    }
    tracer = 0;
}

int main(int argc, char** argv) {
    const struct {
        const char* name;
        void (*run)(void);
    } uses[] = {{"nesting", nesting},      {"crossing", crossing},     {"events", events},
                {"large", large},          {"misuse", misuse},         {"many_ranges", many_ranges},
                {"pausing", pausing},      {"kinds", kinds},           {"threads", threads},
                {"fibers", fibers},        {"forking", forking},       {"snapshot", snapshot},
                {"ending", ending},        {"slow_phase", slow_phase}, {"reopening", reopening},
                {"slow_range", slow_range}};
    if (argc > 2 && (tracer = luge_tracer_open(argv[2])) < 0) {
        fprintf(stderr, "%s: %s\n", luge_status_text((int)tracer), luge_last_error());
        return 98;
    }
    for (size_t i = 0; i < sizeof uses / sizeof uses[0]; i++)
        if (strcmp(argv[1], uses[i].name) == 0) uses[i].run();
    if (tracer != 0) OK(luge_tracer_close(tracer));
    return 0;
}
