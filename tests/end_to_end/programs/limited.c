// Lives close to a limit on its memory, which the first argument names, and says what it could do.
#include "../cases/case.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

enum { MB = 1 << 20 };

static pthread_barrier_t barrier;
static long calls_each;

FN long leaf(long value) { return value * value % 7 + 1; }

static void* work(void* unused) {
    long sum = 0;
    pthread_barrier_wait(&barrier);
    for (long call = 0; call < calls_each; call++) sum += leaf(call);
    sink = sum;
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

// They start their calls together, and are all alive when `meanwhile` runs after those.
static void run_threads(int count, long calls, void (*meanwhile)(void)) {
    static pthread_t threads[4000];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 64 << 10);
    pthread_barrier_init(&barrier, NULL, count + 1);
    calls_each = calls;
    for (int index = 0; index < count; index++)
        REQUIRE(pthread_create(&threads[index], &small, work, NULL) == 0);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    meanwhile();
    pthread_barrier_wait(&barrier);
    for (int index = 0; index < count; index++) pthread_join(threads[index], NULL);
}

static void* map(size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

// The kernel refuses to discard a locked page.
static int is_locked(void* page) { return madvise(page, 4096, MADV_DONTNEED) != 0; }

static void map_a_megabyte(void) {
    void* more = map(MB);
    printf("mapped=%d locked=%d\n", more != MAP_FAILED, more != MAP_FAILED && is_locked(more));
}

static void lock(int megabytes, int by_number) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[2] = {0};
    REQUIRE(syscall(SYS_capset, &header, none) == 0);
    if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){8 * MB, 8 * MB}) != 0) exit(77);
    void* own = map((size_t)megabytes * MB);
    const int flags = MCL_CURRENT | MCL_FUTURE;
    errno = 0;
    const long result = by_number ? syscall(SYS_mlockall, flags) : mlockall(flags);
    printf("result=%ld errno=%d", result, errno);
    printf(" locked=%d\n", is_locked(own));
    run_threads(4, 200000, map_a_megabyte);
}

static void map_the_rest(void) { printf("mapped=%d\n", map(700L * MB) != MAP_FAILED); }

static void print_shared_memory(void) {
    struct statvfs room;
    REQUIRE(statvfs("/dev/shm", &room) == 0);
    printf("%ld\n", (long)((room.f_blocks - room.f_bfree) * room.f_frsize / MB));
}

int main(int argc, char** argv) {
    REQUIRE(argc > 1);
    if (strcmp(argv[1], "lock") == 0) lock(atoi(argv[2]), argc > 3);
    if (strcmp(argv[1], "address-space") == 0) run_threads(atoi(argv[2]), 2000, map_the_rest);
    if (strcmp(argv[1], "shared") == 0) run_threads(atoi(argv[2]), atol(argv[3]), print_shared_memory);
    if (strcmp(argv[1], "heap") == 0) {
        int megabytes = 0;
        while (megabytes < 2500 && sbrk(MB) != (void*)-1) megabytes += (int)leaf(0);
        printf("%d\n", megabytes);
    }
}
