// Usage: scribbles zeros|ones|random|words SEED THREADS. Again and again, it overwrites the memory that it shares
// with the recorder, while it makes calls, starts threads and processes, and loads a library.
#include "../cases/case.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>

enum { kRounds = 12, kCalls = 60000, kPageWords = 1024, kMostPages = 4096 };

static const char* pattern;
static unsigned seed;
static atomic_long total;

FN long step(long value) { return value + 1; }

static uint32_t random_word(unsigned* state) { return (uint32_t)rand_r(state) << 16 ^ rand_r(state); }

static void overwrite_page(volatile uint32_t* page, unsigned* state) {
    if (strcmp(pattern, "words") == 0) {
        // Small, plausible numbers, at the start of the page, where a header would be.
        for (int i = 0; i < 8; i++) page[rand_r(state) % 80] = rand_r(state) % 40;
        return;
    }
    const int is_random = strcmp(pattern, "random") == 0;
    const uint32_t fixed = strcmp(pattern, "ones") == 0 ? UINT32_MAX : 0;
    for (int i = 0; i < kPageWords; i++) page[i] = is_random ? random_word(state) : fixed;
}

// The mappings are large and sparse, so this takes the pages that exist.
static void scribble(unsigned* state) {
    FILE* maps = fopen("/proc/self/maps", "r");
    for (char line[1000]; fgets(line, sizeof line, maps);) {
        uintptr_t from, to;
        char rights[5];
        unsigned char exists[kMostPages];
        if (!strstr(line, "luge-channel") || sscanf(line, "%lx-%lx %4s", &from, &to, rights) != 3) continue;
        const size_t pages = (to - from) / 4096 < kMostPages ? (to - from) / 4096 : kMostPages;
        if (rights[1] != 'w' || mincore((void*)from, pages * 4096, exists) != 0) continue;
        for (size_t page = 0; page < pages; page++)
            if (exists[page] & 1) overwrite_page((uint32_t*)from + page * kPageWords, state);
    }
    fclose(maps);
}

FN void* visit(void* unused) {
    total += step(0);
    return NULL;
}

FN void* run(void* argument) {
    unsigned state = seed * 100 + (uintptr_t)argument;
    for (int round = 0; round < kRounds; round++) {
        long value = 0;
        for (int i = 0; i < kCalls; i++) value = step(value);
        total += value;
        scribble(&state);
        pthread_join(start_thread(visit, NULL), NULL);
        if (argument != NULL || round % 6 != 0) continue;
        void* library = dlopen("libm.so.6", RTLD_NOW);
        REQUIRE(library && dlclose(library) == 0);
        pid_t child = fork();
        if (child == 0) _exit(step(6));
        total += status_of(child);
    }
    return NULL;
}

int main(int argc, char** argv) {
    pattern = argv[1];
    seed = atoi(argv[2]);
    pthread_t threads[16];
    const long count = atoi(argv[3]);
    for (long i = 1; i < count; i++) threads[i] = start_thread(run, (void*)i);
    run(NULL);
    for (long i = 1; i < count; i++) pthread_join(threads[i], NULL);
    printf("total=%ld\n", total);
    return 4;
}
