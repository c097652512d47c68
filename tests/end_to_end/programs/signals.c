// Counts the signals that reach it. For each line of input, it prints the line and the counts so far.
#include "../cases/case.h"

#include <signal.h>

static volatile sig_atomic_t received[NSIG];

FN void count(int number) {
    received[number]++;
    if (write(STDOUT_FILENO, "caught\n", 7) < 0) _exit(98);
}

int main(int argc, char** argv) {
    struct sigaction action = {.sa_handler = count, .sa_flags = SA_RESTART};
    for (int i = 1; i < argc; i++) REQUIRE(sigaction(atoi(argv[i]), &action, NULL) == 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("ready %d %s\n", getpid(), isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) ? "terminal" : "pipes");
    for (char line[100]; fgets(line, sizeof line, stdin);) {
        printf("%.*s:", (int)strcspn(line, "\n"), line);
        for (int i = 1; i < argc; i++) printf(" %d", received[atoi(argv[i])]);
        puts(".");
    }
    return 5;
}
