// case: A second thread calls exec while main is blocked inside a function.
// flags: -pthread
// calls: blocked=1 replace=1 second_life=1
// paths: main;blocked=1 replace=1 main;second_life=1
#include "case.h"

FN void second_life(void) { sink = puts("second life"); }
FN void* replace(void* path) {
    execl(path, path, "again", NULL);
    abort();
}
FN void blocked(char* path) { sink = pthread_join(start_thread(replace, path), NULL); }

int main(int argc, char** argv) {
    if (argc > 1)
        second_life();
    else
        blocked(argv[0]);
    return argc != 2;
}
