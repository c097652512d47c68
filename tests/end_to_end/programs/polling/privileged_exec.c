// Has busy children exec the set-uid copy of itself that is named, or a script that has that as its interpreter.
// It counts those that gain nothing by it, or get other arguments.
#include "stress.h"

#include <fcntl.h>

enum { kWords = 3000, kRounds = 40 };

int main(int argc, char** argv) {
    if (argc >= kWords) {
        const int is_script = strcmp(argv[argc - 1], "script") == 0;
        return geteuid() == getuid() || argc != kWords + is_script || !getenv("PATH");
    }
    if (argc == 4) {
        // Copying many arguments keeps it in the part of exec where it can still be seized.
        static char* words[kWords + 1];
        for (int i = 0; i < kWords; i++) words[i] = argv[2];
        spin(0.003);
        if (strcmp(argv[2], "descriptor") == 0)
            fexecve(open(argv[1], O_RDONLY | O_CLOEXEC), words, environ);
        else
            execv(argv[1], words);
        return 1;
    }
    long wrong = 0;
    for (int round = 0, status = 0; round < kRounds; round++) {
        const pid_t child = fork();
        if (child == 0) execv(argv[0], (char*[]){argv[0], argv[1], argv[2], "child", NULL});
        wrong += waitpid(child, &status, 0) != child || status != 0;
    }
    printf("exec %ld\n", wrong);
}
