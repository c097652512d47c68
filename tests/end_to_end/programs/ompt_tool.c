/* A user's own OMPT tool, which says that it was started. */
#include <stdio.h>

void* ompt_start_tool(unsigned version, const char* runtime) {
    printf("own tool started: %d\n", version > 0 && runtime != NULL);
    return NULL;
}
