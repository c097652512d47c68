// case: Replaces malloc with a locked bump allocator and checks how many blocks a new thread takes from it.
// flags: -pthread -fno-builtin
// calls: worker=1 make_block=5000
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define FN __attribute__((noinline, used))
static char arena[256 << 20] __attribute__((aligned(4096)));
static size_t used;
static char lock;
static __thread long taken;

FN void* carve(size_t n, size_t align) {
    size_t at = (used + 16 + align - 1) / align * align;
    if (n > sizeof arena || at + n > sizeof arena) return 0;
    used = at + n;
    memcpy(arena + at - sizeof n, &n, sizeof n);
    return arena + at;
}
FN void* aligned_alloc(size_t align, size_t n) {
    while (__atomic_test_and_set(&lock, __ATOMIC_ACQUIRE)) {
    }
    void* p = carve(n, align < 16 ? 16 : align);
    __atomic_clear(&lock, __ATOMIC_RELEASE);
    taken++;
    return p;
}
FN void* malloc(size_t n) { return aligned_alloc(16, n); }
FN void* memalign(size_t align, size_t n) { return aligned_alloc(align, n); }
FN int posix_memalign(void** out, size_t align, size_t n) {
    return (*out = aligned_alloc(align, n)) ? 0 : 12;
}
FN void* calloc(size_t a, size_t b) { return b && a > sizeof arena / b ? 0 : malloc(a * b); }
FN void free(void* p) { (void)p; }
FN void* realloc(void* old, size_t n) {
    size_t had = old ? ((size_t*)old)[-1] : 0;
    void* p = malloc(n);
    if (p && old) memcpy(p, old, had < n ? had : n);
    return p;
}
FN int make_block(int n) { return malloc(n) != 0; }
FN void* worker(void* out) {
    for (int i = 0; i < 5000; i++)
        if (!make_block(8 + i % 40)) return 0;
    *(long*)out = taken;
    return 0;
}

int main(void) {
    long blocks = -1;
    pthread_t t;
    if (pthread_create(&t, 0, worker, &blocks)) return 1;
    pthread_join(t, 0);
    printf("blocks taken by the thread: %ld\n", blocks);
    return 0;
}
