// case: errno is 0 when main starts, and passes unchanged into and out of calls, a new thread's first among them.
// flags: -pthread
// calls: exchange_errno=2000000
// record: --skip check
// also: no-rseq
#include "case.h"

#include <errno.h>

FN int exchange_errno(int value) {
    int seen = errno;
    errno = value;
    return seen;
}
FN void* check(void* unused) {
    for (int i = 1; i <= 1000000; i++) {
        errno = i;
        REQUIRE(exchange_errno(-i) == i && errno == -i);
    }
    return NULL;
}

int main(void) {
    printf("at the start: %d\n", errno);
    check(NULL);
    pthread_join(start_thread(check, NULL), NULL);
}
