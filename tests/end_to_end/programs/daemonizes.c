// Leaves a daemon behind, which prints its id into the file `pid`. For each byte that it reads from the FIFO
// `orders` it serves, and appends a byte to the file `served`. It ends with the FIFO. The argument says how it
// comes about; the first process ends with status 3.
#include "../cases/case.h"

#include <fcntl.h>
#include <spawn.h>
#include <time.h>

extern char** environ;

FN void step(void) { sink += 1; }
FN void* serve(void* unused) {
    for (int i = 0; i < 100000; i++) step();
    for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;) continue;
    return NULL;
}

int main(int argc, char** argv) {
    if (strcmp(argv[1], "spawn") == 0) {
        char* words[] = {argv[0], "spawned", NULL};
        REQUIRE(posix_spawn(NULL, argv[0], NULL, NULL, words, environ) == 0);
        return 3;
    }
    if (strcmp(argv[1], "spawned") != 0 && fork() != 0) return 3;
    REQUIRE(daemon(1, 0) == 0);
    if (strcmp(argv[1], "exec") == 0) execl(argv[0], argv[0], "spawned", NULL);
    dprintf(creat("pid", 0600), "%d\n", getpid());
    const int orders = open("orders", O_RDONLY), served = creat("served", 0600);
    for (char order; read(orders, &order, 1) == 1;) {
        pthread_join(start_thread(serve, NULL), NULL);
        REQUIRE(system("true") == 0 && write(served, &order, 1) == 1);
    }
    return 0;
}
