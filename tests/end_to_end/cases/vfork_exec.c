// case: Starts itself three times by vfork and a helper that execs, and once more with an exec that fails.
// calls: launch=4 become=4 child_work=3 after_launch=4
// paths: main;launch;become=4 main;after_launch=4 main;child_work=3
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#define FN __attribute__((noinline, used))

FN int child_work(const char* tag) {
    printf("child %s\n", tag);
    return tag[0] - 'a' + 1;
}
FN void become(const char* path, const char* tag) {
    execl(path, path, tag, (char*)0);
    _exit(42);
}
FN int launch(const char* path, const char* tag) {
    pid_t p = vfork();
    if (p == 0) become(path, tag);
    int status = -1;
    waitpid(p, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
FN void after_launch(int code) {
    printf("status %d\n", code);
    fflush(stdout);
}

int main(int argc, char** argv) {
    if (argc > 1) return child_work(argv[1]);
    char self[4096] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0) return 1;
    after_launch(launch(self, "a"));
    after_launch(launch("/proc/self/no-such-program", "x"));
    after_launch(launch(self, "b"));
    after_launch(launch(self, "c"));
    return 0;
}
