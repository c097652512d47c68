// case: A grandchild becomes a daemon, with a new session and no parent or descriptors, and then works and execs.
// calls: detach=1 serve=2000
// paths: main;detach=1 main;serve=2000
#include "case.h"

enum { kReport = 3 };

FN void serve(void) { sink += 1; }
FN void detach(int report) {
    REQUIRE(daemon(0, 0) == 0 && dup2(report, kReport) == kReport);
    closefrom(kReport + 1);
    sink = 0;
}

int main(int argc, char** argv) {
    int ends[2];
    if (argc == 1) {
        REQUIRE(pipe(ends) == 0);
        if (fork()) {
            close(ends[1]);
            for (char letter; read(ends[0], &letter, 1) == 1;) putchar(letter);
            return 0;
        }
        detach(ends[1]);
    }
    for (int i = 0; i < 1000; i++) serve();
    dprintf(kReport, "served %ld\n", sink);
    if (argc == 1) execl(argv[0], argv[0], "again", NULL);
    return 0;
}
