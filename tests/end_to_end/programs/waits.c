// Prints "ready" and waits for a line of input. Then it makes five million calls, starts a thread, loads a
// library and execs in a child: all that needs the recorder. With `linger`, a child does this after main's end.
#include "../cases/case.h"

#include <dlfcn.h>

FN void step(void) { sink += 1; }
FN void* worker(void* unused) {
    step();
    return NULL;
}

int main(int argc, char** argv) {
    if (argc > 1) {
        int started[2];
        REQUIRE(pipe(started) == 0);
        if (fork()) return read(started[0], started, 1) != 1;
        REQUIRE(write(started[1], "", 1) == 1);
    }
    puts("ready");
    fflush(stdout);
    getchar();
    for (int i = 1; i < 5000000; i++) step();
    pthread_join(start_thread(worker, NULL), NULL);
    REQUIRE(dlopen("libm.so.6", RTLD_NOW));
    printf("steps=%ld child=%d\n", sink, system("exit 7") >> 8);
}
