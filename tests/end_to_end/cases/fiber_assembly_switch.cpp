// case: Two fibers on neighbouring stacks are switched by hand-written assembly, as fiber libraries do it.
// calls: fiber_main=2 pause_fiber=20 woke=18 resume=20 resumed=20 switch_stacks=40
// paths: fiber_main=2 fiber_main;pause_fiber;woke=18 main;resume;resumed=20 main;resume;switch_stacks=20
// also: stripped
#include "assembly.h"
#include "case.h"

extern "C" void switch_stacks(void** save, void* load);
__asm__(R"(
function switch_stacks
    .irp register, rbp, rbx, r12, r13, r14, r15
    save \register
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp register, r15, r14, r13, r12, rbx, rbp
    restore \register
    .endr
    ret
end_function switch_stacks
)");

constexpr int kStackWords = 8192;
alignas(16) static void* stacks[2][kStackWords];
static void *home, *fibers[2];
static int current;

FN void woke() { sink += 1; }
FN void resumed() { sink += 100; }
FN void pause_fiber() {
    switch_stacks(&fibers[current], home);
    woke();
}
FN void fiber_main() {
    for (;;) pause_fiber();
}
FN void resume(int id) {
    switch_stacks(&home, fibers[current = id]);
    resumed();
}

int main() {
    for (int id = 0; id < 2; id++) {
        // Six registers, where to start, and a null return address.
        stacks[id][kStackWords - 2] = reinterpret_cast<void*>(fiber_main);
        fibers[id] = &stacks[id][kStackWords - 8];
    }
    for (int i = 0; i < 20; i++) resume(i & 1);
    printf("%ld\n", sink);
}
