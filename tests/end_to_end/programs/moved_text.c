// Usage: moved_text fixed|remapped|forever. The first two copy a page of code to anonymous memory at the same
// address, as programs do that put their text on huge pages. Then it computes there.
#include "../cases/case.h"

#include <sys/mman.h>

enum { PAGE = 4096 };

FN __attribute__((aligned(PAGE), section("moved"))) void churn(void) {
    for (long i = 0; i < 300000000; i++) sink += 1;
}
FN __attribute__((aligned(PAGE), section("not_moved"))) void next_page(void) {}

int main(int argc, char** argv) {
    const int access = PROT_READ | PROT_WRITE | PROT_EXEC;
    void* copy = mmap(NULL, PAGE, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, churn, PAGE);
    if (!strcmp(argv[1], "remapped"))
        REQUIRE(mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, churn) == churn);
    if (!strcmp(argv[1], "fixed"))
        memcpy(mmap(churn, PAGE, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), copy, PAGE);
    puts("ready");
    fflush(stdout);
    do churn();
    while (!strcmp(argv[1], "forever"));
}
