// case: A fast timer takes backtraces in a loop of functions so small that a two-byte jump must do for them.
// calls: spin=1
#include "case.h"

#include <execinfo.h>
#include <signal.h>
#include <sys/time.h>

// The padding after `last` is the only room near, and has no unwind rules.
__asm__(
    ".text\n.p2align 6\n"
    ".type first, @function\nfirst: .cfi_startproc\n mov %edi, %eax\n ret\n .cfi_endproc\n.size first, "
    ".-first\n"
    ".type second, @function\nsecond: .cfi_startproc\n xor %eax, %eax\n ret\n .cfi_endproc\n.size second, "
    ".-second\n"
    ".type last, @function\nlast: .cfi_startproc\n mov $1, %eax\n ret\n .cfi_endproc\n.size last, .-last\n"
    ".p2align 6\n");
int first(int), second(void), last(void);

static volatile sig_atomic_t taken, broken;
static void* outermost;

static void on_tick(int signal_number) {
    void* frames[32];
    int depth = backtrace(frames, 32);
    broken += frames[depth - 1] != outermost;
    taken += signal_number != 0;
}

FN void spin(void) {
    while (taken < 3000) sink = first(1) + second() + last();
}

int main(void) {
    void* frames[32];
    outermost = frames[backtrace(frames, 32) - 1];
    signal(SIGALRM, on_tick);
    struct itimerval fast = {{0, 100}, {0, 100}}, off = {{0, 0}, {0, 0}};
    setitimer(ITIMER_REAL, &fast, 0);
    spin();
    setitimer(ITIMER_REAL, &off, 0);
    printf("broken backtraces: %d\n", (int)broken);
}
