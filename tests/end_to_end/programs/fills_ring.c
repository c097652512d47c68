// Prints its process id and waits for a line of input. Then it makes more events of one sort than a ring holds, and
// never sleeps by itself.
#include "../cases/case.h"

#include <fcntl.h>
#include <luge/luge.h>

FN void step(void) { sink += 1; }

int main(int argc, char** argv) {
    static char path[200], bytes[1000];
    memset(path, 'x', sizeof path - 1);
    printf("%d\n", getpid());
    fflush(stdout);
    getchar();
    puts("filling");
    fflush(stdout);
    const char* sort = argv[argc - 1];
    if (strcmp(sort, "calls") == 0)
        for (int i = 0; i < 1000000; i++) step();
    if (strcmp(sort, "paths") == 0)
        for (int i = 0; i < 100000; i++) REQUIRE(open(path, O_RDONLY) < 0);
    if (strcmp(sort, "values") == 0)
        for (int i = 0; i < 20000; i++) REQUIRE(luge_custom_event("payload", bytes, sizeof bytes) == LUGE_OK);
}
