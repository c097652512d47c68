// Has busy children exec the set-uid copy of itself that is named, and counts those that gain nothing by it.
#include "stress.h"

enum { kWords = 3000, kRounds = 40 };

int main(int argc, char** argv) {
    if (argc == kWords)
        return geteuid() == getuid() || strcmp(argv[kWords - 1], "word") != 0 || !getenv("PATH");
    if (argc == 3) {
        // Copying many arguments keeps it in the part of exec where it can still be seized.
        static char* words[kWords + 1];
        for (int i = 0; i < kWords; i++) words[i] = "word";
        spin(0.003);
        execv(argv[1], words);
        return 1;
    }
    long wrong = 0;
    for (int round = 0, status = 0; round < kRounds; round++) {
        const pid_t child = fork();
        if (child == 0) execv(argv[0], (char*[]){argv[0], argv[1], "child", NULL});
        wrong += waitpid(child, &status, 0) != child || status != 0;
    }
    printf("exec %ld\n", wrong);
}
