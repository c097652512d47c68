// case: Replaces itself through each exec function in turn, after one attempt that fails, and shows the environment it got.
// calls: main=7 become=7 show=7 failed=1
// paths: main;become=7 main;failed=1
#include "case.h"

#include <errno.h>
#include <fcntl.h>

FN void show(int life) {
    printf("life %d:", life);
    for (char** entry = environ; life > 0 && *entry; entry++) printf(" %s", *entry);
    puts("");
    fflush(stdout);
}
FN void failed(void) { printf("errno=%d\n", errno); }
FN void become(char* path, int life) {
    char next[] = {'0' + life + 1, 0};
    char* arguments[] = {path, next, NULL};
    char* environment[] = {"ONLY=this", NULL};
    if (life == 0) execve(path, arguments, environment);
    if (life == 1) fexecve(open(path, O_RDONLY | O_CLOEXEC), arguments, environment);
    if (life == 2) execveat(AT_FDCWD, path, arguments, environment, 0);
    if (life == 3) execvp(path, arguments);
    if (life == 4) execle(path, path, next, NULL, (char*[]){"A=1", "LD_PRELOAD=", "B=2", NULL});
    if (life == 5) execve(path, arguments, NULL);
    sink = life;
}

int main(int argc, char** argv) {
    int life = argc > 1 ? atoi(argv[1]) : 0;
    if (life == 0) {
        become("./no-such-program", 0);
        failed();
    }
    show(life);
    if (life < 6) become(argv[0], life);
    return life != 6;
}
