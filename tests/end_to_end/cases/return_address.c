// case: Identifies callers by __builtin_return_address and checks that two call sites give two different addresses.
// flags: -rdynamic
// calls: who_called=3 first_caller=1 second_caller=1
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#define FN __attribute__((noinline, used))
static void* volatile seen[3];
static volatile int sink;

FN void who_called(int slot) { seen[slot] = __builtin_return_address(0); }
FN void first_caller(void) {
    who_called(0);
    who_called(1);
    sink = 1;
}
FN void second_caller(void) {
    who_called(2);
    sink = 2;
}

int main(void) {
    first_caller();
    second_caller();
    for (int i = 0; i < 3; i++) {
        Dl_info info;
        int known = dladdr((char*)seen[i] - 1, &info) && info.dli_sname;
        printf("call %d came from %s\n", i, known ? info.dli_sname : "?");
    }
    printf("sites differ=%d\n", seen[0] != seen[1]);
    return 0;
}
