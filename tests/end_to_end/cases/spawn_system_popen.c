// case: Starts itself by posix_spawn, posix_spawnp, system and popen, and fails once to start a missing program.
// calls: spawn=3 child_work=4 report=5
// paths: main;spawn=3 main;child_work=4 main;report=5
#include "case.h"

#include <spawn.h>

FN int child_work(const char* tag) {
    printf("child %s\n", tag);
    return strlen(tag);
}
FN void report(int status) {
    printf("status %d\n", status);
    fflush(stdout);
}
FN int spawn(__typeof__(posix_spawn)* how, char* path, char** environment) {
    pid_t child;
    int error = how(&child, path, NULL, NULL, (char*[]){path, "spawned", NULL}, environment);
    return error ? -error : status_of(child);
}

int main(int argc, char** argv) {
    if (argc > 1) return child_work(argv[1]);
    report(spawn(posix_spawn, argv[0], (char*[]){NULL}));
    report(spawn(posix_spawn, "./no-such-program", environ));
    report(spawn(posix_spawnp, argv[0], environ));
    report(system("./prog by-system"));

    char line[64];
    FILE* pipe = popen("./prog by-popen", "r");
    REQUIRE(pipe && fgets(line, sizeof line, pipe));
    fputs(line, stdout);
    report(pclose(pipe));
}
