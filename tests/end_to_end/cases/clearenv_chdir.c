// case: Clears its environment, moves to an unwritable directory, starts a thread and then execs itself there.
// flags: -pthread
// calls: scrub=1 chore=3000 second_life=1
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#define FN __attribute__((noinline, used))
static volatile int chores;

FN void chore(void) { chores++; }
static void* thousand(void* arg) {
    for (int i = 0; i < 1000; i++) chore();
    return arg;
}
FN int scrub(void) { return clearenv() || chdir("/proc"); }
FN void second_life(void) {
    char dir[64];
    thousand(0);
    printf("after exec: dir=%s path=%s chores=%d\n", getcwd(dir, sizeof dir),
           getenv("PATH") ? "set" : "unset", chores);
}

int main(int argc, char** argv) {
    if (argc > 1 && argv[1]) {
        second_life();
        return 0;
    }
    char self[4096] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0 || scrub()) return 1;
    thousand(0);
    pthread_t t;
    if (pthread_create(&t, 0, thousand, 0)) return 1;
    pthread_join(t, 0);
    printf("before exec: empty=%d chores=%d\n", !environ || !environ[0], chores);
    fflush(stdout);
    execl(self, self, "again", (char*)0);
    return 2;
}
