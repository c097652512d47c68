// Memory that is easily missed, or counted for too long. With -DLIBRARY, a library that has `malloc` too.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <new>
#include <string_view>

#define PLANTED extern "C" __attribute__((noinline, noipa)) void

static void* volatile kept;

static void* map(size_t size) {
    return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

#ifdef LIBRARY
#ifdef WRAPS
extern "C" void* __libc_malloc(size_t);
extern "C" void __libc_free(void*);
static volatile size_t calls;

extern "C" void* malloc(size_t size) noexcept {
    calls = calls + 1;
    return __libc_malloc(size);
}

extern "C" void free(void* block) noexcept {
    calls = calls + 1;
    __libc_free(block);
}
#endif

PLANTED planted_library() {
    kept = map(16 << 20);
    kept = malloc(100);
}
#else
extern "C" __attribute__((weak)) void planted_library();

PLANTED planted_remap(void* inherited) { kept = mremap(inherited, 4096, 1 << 20, MREMAP_MAYMOVE); }

PLANTED planted_block(size_t size) { kept = malloc(size); }

PLANTED planted_handler() {
    kept = malloc(77);
    std::set_new_handler(nullptr);
}

PLANTED planted_throw() {
    static volatile size_t huge = size_t{1} << 60;
    try {
        kept = new char[huge];
    } catch (const std::bad_alloc&) {
        kept = nullptr;
    }
}

int main(int count, char** words) {
    const std::string_view what = count > 1 ? words[1] : "";
    if (what == "library") planted_library();
    if (what == "remap") {
        void* mapping = map(4096);
        if (fork() == 0) planted_remap(mapping);
        wait(nullptr);
    }
    if (what == "exec") {
        planted_block(3'000'000);
        execl(words[0], words[0], "small", nullptr);
    }
    if (what == "small") planted_block(400);
    if (what == "handler") std::set_new_handler(planted_handler);
    if (what == "throw" || what == "handler") planted_throw();
}
#endif
