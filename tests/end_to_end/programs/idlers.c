// Usage: idlers brief|lasting. Recurses, and sleeps beside a thread that ends at once or waits for the end.
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static volatile int sink;

__attribute__((noipa)) void leaf(void) { sink++; }

__attribute__((noipa)) void descend(int levels) {
    leaf();
    if (levels > 1) descend(levels - 1);
    sink++;
}

static void* helper(void* lasts) {
    if (lasts != NULL) usleep(300000);
    return NULL;
}

int main(int argc, char** argv) {
    pthread_t thread;
    pthread_create(&thread, NULL, helper, strcmp(argv[argc - 1], "lasting") == 0 ? argv : NULL);
    descend(5);
    usleep(300000);
    return pthread_join(thread, NULL);
}
