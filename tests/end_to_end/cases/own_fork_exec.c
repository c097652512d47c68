// case: Forks and execs by `syscall` instructions of its own, inline and in a wrapper, also in vain.
// calls: in_child=300 in_parent=3 in_new_program=3 fails=2 in_vfork_child=1 after_vfork=1
// paths: main;split;in_child=300 main;in_new_program=3 main;after_vfork=1
// also: Os clang-O3 stripped
#include "case.h"
#include "own_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

extern char** environ;

FN long wrapper(long number, long a, long b, long c, long d, long e) {
    return inline_call(number, a, b, c, d, e);
}

FN void in_child(void) { sink += 1; }
FN void in_parent(int status) { printf("%d\n", status), fflush(stdout); }
FN int in_new_program(void) { return getenv("LD_PRELOAD") != NULL ? 1 : 5; }

FN void split(int kind, char** words) {
    const long child = kind == 0 ? OWN_CALL(SYS_fork) : CALL_BY(wrapper, SYS_clone, SIGCHLD);
    if (child != 0) {
        in_parent(status_of(child));
        sink++;
        return;
    }
    for (int i = 0; i < 100; i++) in_child();
    if (kind == 0) OWN_CALL(SYS_execve, words[0], words, environ);
    if (kind == 1) CALL_BY(wrapper, SYS_execveat, AT_FDCWD, words[0], words, NULL, 0);
    _exit(9);
}

// The file exists, so it comes to an exec. The kernel leaves the registers alone.
FN void fails(char** words) {
    long result = SYS_execve;
    char** environment = environ;
    __asm__ volatile("syscall"
                     : "+a"(result), "+d"(environment)
                     : "D"("/etc/passwd"), "S"(words)
                     : "rcx", "r11");
    REQUIRE(result == -EACCES && environment == environ);
}

FN void in_vfork_child(char** words) { _exit(OWN_CALL(SYS_execve, words[0], words, environ)); }
FN void after_vfork(int status) { printf("%d\n", status); }

int main(int count, char** given) {
    if (count > 1) return sink = in_new_program();
    char* words[] = {given[0], "again", NULL};
    fails(words);
    for (int kind = 0; kind < 3; kind++) split(kind, words);
    const long child = OWN_CALL(SYS_vfork);
    if (child == 0) in_vfork_child(words);
    after_vfork(status_of(child));
    fails(words);
}
