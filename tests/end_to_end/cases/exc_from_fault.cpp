// case: A fault in a function's first instruction becomes an exception, caught in its caller or in the function itself.
// flags: -fnon-call-exceptions
// builds: gcc no-pie O0 patchable
// also: static-libgcc
// calls: load=20 guarded_load=20 on_fault=40 recovered=40
// paths: main;load;on_fault=20 main;recovered=20 main;guarded_load;on_fault=20 main;guarded_load;recovered=20
#include "case.h"

#include <signal.h>

static long* volatile nowhere;

FN void on_fault(int signal) { throw signal; }
FN void recovered() { sink += 1; }
FN long load(const long* p) { return *p * 1000003 + 17; }
FN long guarded_load(const long* p) {
    try {
        return *p * 1000003;
    } catch (int) {
        recovered();
    }
    return -1;
}

int main() {
    struct sigaction action = {};
    action.sa_handler = on_fault;
    action.sa_flags = SA_NODEFER;
    sigaction(SIGSEGV, &action, nullptr);
    for (int i = 0; i < 20; i++) {
        try {
            load(nowhere);
        } catch (int) {
            recovered();
        }
        guarded_load(nowhere);
    }
    printf("recovered=%ld\n", sink);
}
