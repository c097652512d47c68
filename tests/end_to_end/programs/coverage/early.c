// A library with code that the loader runs while it relocates, and a program that pauses its recording.
#include <stdio.h>

#ifdef LIBRARY
volatile int has_feature;

__attribute__((noinline)) static int detect(void) { return has_feature; }
static int plain(void) { return 1; }
static int fancy(void) { return 2; }
static void* resolve(void) { return detect() ? fancy : plain; }
static int chosen(void) __attribute__((ifunc("resolve")));
int (*pointer)(void) = chosen;
#else
#include <luge/luge.h>

extern int (*pointer)(void);

__attribute__((noinline)) void in_pause(void) { puts("paused"); }

int main(int argc, char** argv) {
    (void)argv;
    if (argc > 1) luge_pause(LUGE_PROCESS);
    in_pause();
    if (argc > 1) luge_resume(LUGE_PROCESS);
    return pointer() - 1;
}
#endif
