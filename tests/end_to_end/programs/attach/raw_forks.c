// For each line of input, forks by an instruction of its own, and prints the child's status.
#include "../../cases/case.h"
#include "../../cases/own_calls.h"

FN int in_child(void) { return 7; }

int main(void) {
    puts("ready");
    for (char line[16]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin) != NULL;) {
        const long child = OWN_CALL(SYS_fork);
        if (child == 0) _exit(in_child());
        printf("%d\n", status_of(child));
    }
}
