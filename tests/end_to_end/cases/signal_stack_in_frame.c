// case: The alternate stack is an array in main's frame, and a second signal interrupts the first one's handler.
// calls: interrupted=10 on_first=10 on_second=10 resumed=20
// paths: main;interrupted;on_first;on_second=10 main;interrupted;on_first;resumed=10 main;interrupted;resumed=10
#include "case.h"

#include <signal.h>

FN void resumed(void) { sink += 100; }
FN void on_second(int signal) { sink += 1; }
FN void on_first(int signal) {
    raise(SIGUSR2);
    resumed();
}
FN void interrupted(void) {
    raise(SIGUSR1);
    resumed();
}

int main(void) {
    char alternate[128 << 10];
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_first, .sa_flags = SA_ONSTACK}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_second, .sa_flags = SA_ONSTACK}, NULL);
    for (int i = 0; i < 10; i++) interrupted();
    printf("%ld\n", sink);
}
