// case: Sends itself SIGKILL (shell status 137) by a raw system call four calls deep.
// calls: prepare=2000 approach=3 vanish=1
// exit: 137
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>
#define FN __attribute__((noinline, used))
static volatile long sink;

FN void prepare(int i) { sink = i; }
FN void vanish(long pid) {
    long result = SYS_kill;
    __asm__ volatile("syscall" : "+a"(result) : "D"(pid), "S"((long)SIGKILL) : "rcx", "r11", "memory");
    sink = result;
}
FN void approach(int left, long pid) {
    if (left > 1)
        approach(left - 1, pid);
    else
        vanish(pid);
    sink = left;
}

int main(void) {
    long pid = getpid();
    puts("about to be killed");
    fflush(stdout);
    for (int i = 0; i < 2000; i++) prepare(i);
    approach(3, pid);
    return 0;
}
