// Recurses as deep as its argument says, on a stack that is large enough, and comes back.
#include "../cases/case.h"

FN void dive(long levels) {
    if (levels > 1) dive(levels - 1);
    sink++;
}

static void* begin(void* levels) {
    dive((long)levels);
    return NULL;
}

int main(int argc, char** argv) {
    REQUIRE(argc == 2);
    const long levels = atol(argv[1]);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 32 * levels + (1 << 20));
    REQUIRE(pthread_create(&thread, &attributes, begin, (void*)levels) == 0);
    return pthread_join(thread, NULL);
}
