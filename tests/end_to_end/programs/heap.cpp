// Allocates in every way, and keeps its own books of what the functions named planted* do.
#include <execinfo.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <new>

#define APART extern "C" [[gnu::noipa]]

constexpr size_t kPage = 4096;
std::atomic<long> allocations, bytes, live, blocks, peak, failures;

template <typename T>
T* got(T* block, long size) {
    if (block == nullptr) abort();
    asm volatile("" : : "r"(block) : "memory");
    allocations++;
    blocks++;
    bytes += size;
    if (const long now = live += size; now > peak) peak = now;
    return block;
}

template <typename T>
T* lost(T* block, long size) {
    blocks--;
    live -= size;
    return block;
}

void print_books() {
    printf(R"({"allocations": %ld, "bytes": %ld, "peak": %ld, "live": %ld, "blocks": %ld, "failures": %ld})"
           "\n",
           allocations.load(), bytes.load(), peak.load(), live.load(), blocks.load(), failures.load());
    fflush(stdout);
}

volatile size_t too_much = SIZE_MAX / 2;
void* volatile nothing;

APART void planted_families() {
    struct alignas(256) Wide {
        char bytes[512];
    };
    void* aligned = nullptr;
    if (posix_memalign(&aligned, 64, 192) != 0) abort();
    got(aligned, 192);
    void* zeroed = got(calloc(30, 7), 210);
    void* old_style = got(memalign(128, 300), 300);
    void* standard = got(aligned_alloc(64, 640), 640);
    void* paged = got(valloc(5000), 5000);
    char* text = got(strdup(getenv("TEXT")), 11);
    long* one = got(new long, 8);
    char* many = got(new char[777], 777);
    char* quiet = got(new (std::nothrow) char[33], 33);
    Wide* wide = got(new Wide, 512);
    free(nothing);
    free(lost(aligned, 192));
    free(lost(zeroed, 210));
    free(lost(old_style, 300));
    free(lost(standard, 640));
    free(lost(paged, 5000));
    free(lost(text, 11));
    delete lost(one, 8);
    delete[] lost(many, 777);
    delete[] lost(quiet, 33);
    delete lost(wide, 512);
}

APART void planted_resizes() {
    void* block = got(realloc(nothing, 1000), 1000);
    block = got(realloc(lost(block, 1000), 990), 990);  // in place
    block = got(realloc(lost(block, 990), 3'000'000), 3'000'000);
    block = got(reallocarray(lost(block, 3'000'000), 11, 100), 1100);
    errno = 0;
    if (realloc(block, too_much) != nullptr || malloc(too_much) != nullptr) abort();
    failures += 2;
}

[[gnu::always_inline]] inline void* leak_inlined(size_t size) {
    return got(malloc(size), size);  // the line of the leak
}

volatile size_t stride = 1;
APART void* tiny(size_t round) { return round % 100'000 == 0 ? leak_inlined(123 * stride) : nullptr; }

APART void planted_leaks() {
    for (size_t round = 0; round < 2'000'000; round++) tiny(round);  // the line of the loop
}

APART void planted_churn(long rounds) {
    for (long round = 0; round < rounds; round++)
        free(lost(got(malloc(40 + round % 64), 40 + round % 64), 40 + round % 64));
}

APART void planted_depth(int left) {
    if (left == 0) return void(got(malloc(55), 55));
    // A frame of a size that only the frame pointer tells.
    char* room = static_cast<char*>(alloca(16 + left % 3 * 16));
    asm volatile("" : : "r"(room) : "memory");
    planted_depth(left - 1);
    asm volatile("" : : : "memory");
}

// Addresses pass from thread to thread, and come back from the allocator at once.
constexpr long kHandedOver = 40'000;
std::atomic<void*> slots[64];

APART void* planted_trader(void* /*unused*/) {
    for (long round = 0; round < kHandedOver; round++)
        if (void* other = slots[round % 64].exchange(got(malloc(2000), 2000))) free(lost(other, 2000));
    return nullptr;
}

void trade() {
    pthread_t threads[3];
    for (pthread_t& thread : threads) pthread_create(&thread, nullptr, planted_trader, nullptr);
    for (pthread_t thread : threads) pthread_join(thread, nullptr);
    for (std::atomic<void*>& slot : slots) free(lost(slot.exchange(nullptr), 2000));
}

APART void planted_mappings() {
    auto map = [](size_t pages, int protection) {
        return static_cast<char*>(
            mmap(nullptr, pages * kPage, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    };
    char* whole = got(map(100, PROT_READ | PROT_WRITE), 100 * kPage);
    munmap(whole + 10 * kPage, 30 * kPage);
    live -= 30 * kPage;
    blocks++;
    void* small = got(map(3, PROT_READ | PROT_WRITE), 3 * kPage);
    small = got(mremap(lost(small, 3 * kPage), 3 * kPage, 500 * kPage, MREMAP_MAYMOVE), 500 * kPage);
    munmap(lost(small, 500 * kPage), 500 * kPage);
    char* reserved = map(10'000, PROT_NONE);
    mprotect(got(reserved + kPage, 7 * kPage), 7 * kPage, PROT_READ | PROT_WRITE);
    got(sbrk(10'000), 10'000);
    sbrk(-4000);
    live -= 4000;
    brk(got(static_cast<char*>(sbrk(0)), 2000) + 2000);
}

APART void* jumps_to_malloc() { return malloc(73); }
APART void* jumps_on() { return jumps_to_malloc(); }
APART void planted_jumps() { got(jumps_on(), 73); }

APART void planted_handler(int /*signal*/) { got(malloc(71), 71); }
APART void raises() {
    signal(SIGUSR1, planted_handler);
    raise(SIGUSR1);
    asm volatile("" : : : "memory");
}

APART void planted_fiber() { got(malloc(72), 72); }
void run_fiber() {
    static char stack[64 << 10];
    ucontext_t back, fiber;
    getcontext(&fiber);
    fiber.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &back;
    makecontext(&fiber, planted_fiber, 0);
    swapcontext(&back, &fiber);
}

APART void planted_child(void* inherited) {
    free(inherited);
    got(malloc(4321), 4321);
}

// An allocator of the program's own, with arguments on the stack and a tail call to nobody knows where.
struct Arena {
    char* next;
    char* (*take)(Arena*, size_t);
};
APART char* bump(Arena* arena, size_t size) { return (arena->next += size) - size; }
APART void* arena_get(Arena* arena, size_t size, long a, long b, long c, long d, long e, long f) {
    return a + b + c + d + e + f == 21 ? arena->take(arena, size) : nullptr;
}
APART void arena_put(Arena* /*arena*/, void* /*block*/) {}

APART void planted_arena() {
    static char room[1 << 20];
    Arena arena{room, bump};
    for (size_t round = 1; round <= 100; round++) {
        void* block = got(arena_get(&arena, round * 8, 1, 2, 3, 4, 5, 6), round * 8);
        if (round % 4 != 0) arena_put(&arena, lost(block, round * 8));
    }
}

APART void planted_table() { got(malloc(2'000'000), 2'000'000); }
APART void planted_hoard() { got(malloc(1000), 1000); }
void hoard(long rounds) {
    planted_table();
    for (long round = 0; round < rounds; round++) {
        planted_hoard();
        planted_churn(200);
    }
}

APART void planted_small() { got(malloc(24), 24); }
APART void planted_medium() { got(realloc(nothing, 3000), 3000); }
APART void planted_zeroed() { got(calloc(10, 70), 700); }
APART void planted_aligned() { got(memalign(32, 500), 500); }
APART void planted_moved() { free(lost(got(realloc(lost(got(malloc(100), 100), 100), 900), 900), 900)); }

// What the program can see of its allocator.
void look() {
    char* first = static_cast<char*>(malloc(100));
    for (size_t size : {1, 24, 1000, 50'000}) {
        errno = 42;
        char* next = static_cast<char*>(malloc(size));
        printf("%td %zu %d\n", next - first, malloc_usable_size(next), errno);
    }
    printf("%d %d\n", malloc(too_much) == nullptr, errno);
    try {
        nothing = new char[too_much];
    } catch (const std::bad_alloc&) {
        puts("caught");
    }
    void* frames[16];
    printf("%d\n", backtrace(frames, 16));
}

void serve() {
    void* earlier = malloc(999);
    puts("ready");
    fflush(stdout);
    for (char line[16]; fgets(line, sizeof line, stdin) != nullptr; print_books()) {
        free(earlier);
        earlier = nullptr;
        for (int round = 0; round < 50; round++) planted_hoard();
        planted_churn(1000);
    }
}

int main(int count, char** words) {
    setenv("TEXT", "ten bytes.", 1);
    auto is = [&](const char* mode) { return strcmp(words[1], mode) == 0; };
    const long number = count > 2 ? atol(words[2]) : 0;
    if (is("blocks")) {
        trade();
        planted_families();
        planted_resizes();
        planted_leaks();
        planted_churn(10'000);
        planted_depth(700);
        raises();
        planted_jumps();
        run_fiber();
    }
    if (is("mappings")) planted_mappings();
    if (is("arena")) planted_arena();
    if (is("hoard") || is("killed")) hoard(number);
    if (is("look")) look();
    if (is("serve")) serve();
    if (is("deep")) planted_depth(static_cast<int>(number));
    if (is("fork")) {
        void* inherited = malloc(100);
        if (fork() != 0) return wait(nullptr) > 0 ? 0 : 1;
        planted_child(inherited);
    }
    for (long round = 0; is("mixed") && round < number; round++) {
        for (int small = 0; small < 40; small++) planted_small();
        planted_medium();
        planted_zeroed();
        planted_aligned();
        planted_moved();
    }
    print_books();
    if (is("killed")) raise(SIGKILL);
}
