// case: A thread's first call, and a million more, come with one kilobyte left of a 16 KiB stack.
// flags: -pthread -Wl,-z,now
// calls: leaf=1000000
// record: --skip worker
// also: no-rseq
#include "case.h"

FN void leaf(void) { sink += 1; }
FN void* worker(void* unused) {
    pthread_attr_t attributes;
    void* lowest;
    size_t size;
    REQUIRE(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_getstack(&attributes, &lowest, &size);
    volatile char ballast[(char*)__builtin_alloca(1) - (char*)lowest - 1024];
    ballast[0] = 1;
    for (int i = 0; i < 1000000; i++) leaf();
    ballast[0] += 1;
    return NULL;
}

int main(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    REQUIRE(pthread_attr_setstacksize(&attributes, 16384) == 0);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, &attributes, worker, NULL) == 0);
    pthread_join(thread, NULL);
    printf("%ld\n", sink);
}
