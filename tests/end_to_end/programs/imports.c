// Calls into the C library and the maths library, and prints the protection of its own pages and theirs.
#include "../cases/case.h"

#include <math.h>

static volatile double angle = 0.5;
static const char* volatile text = "some text";
static char* volatile kept;

FN void work(void) {
    for (int i = 0; i < 20000; i++) {
        free(kept = malloc(40 + i % 8));
        sink += strlen(text);
    }
    for (int i = 0; i < 300; i++) angle = sin(angle) + pow(angle, 1.5) / 4;
    // The library's own calls of malloc and strlen are none of the program's.
    for (int i = 0; i < 50; i++) kept = strdup(text);
    for (int i = 0; i < 7; i++) sink += memcpy(kept, text, sink % 4) == kept;
}

int main(void) {
    work();
    FILE* maps = fopen("/proc/self/maps", "r");
    char line[512], last[600] = "", entry[600], protection[8], path[512];
    while (fgets(line, sizeof line, maps)) {
        if (sscanf(line, "%*s %7s %*s %*s %*s %511s", protection, path) != 2) continue;
        snprintf(entry, sizeof entry, "%s %s\n", protection, path);
        if ((strstr(path, "libc.so") || strstr(path, "libm.so") || strstr(path, "imports")) &&
            strcmp(entry, last))
            fputs(strcpy(last, entry), stdout);
    }
    printf("%.9f\n", angle);
}
