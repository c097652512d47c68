/* A request in three levels, with noise around it. Each line of the input starts one more round, and each
   question mark calls `ping`. */
#include <stdio.h>

#define TRACED __attribute__((noipa))

static volatile int sink;

TRACED static void tiny(void) { sink++; }
TRACED static void lower(void) {
    for (int i = 0; i < 5; i++) tiny();
    sink++;
}
/* Leaves by a tail call. */
TRACED static void middle(void) { lower(); }
TRACED static void request(void) {
    middle();
    middle();
    sink++;
}
TRACED static void noise(void) {
    for (int i = 0; i < 20000; i++) tiny();
    lower();
    sink++;
}
TRACED static void early(void) { sink++; }
TRACED static void late(void) { sink++; }
TRACED static void ping(void) { sink++; }

int main(void) {
    int input;
    early();
    do {
        noise();
        for (int i = 0; i < 3; i++) request();
        puts("done");
        fflush(stdout);
        while ((input = getchar()) == '?') ping();
    } while (input != EOF);
    late();
    return 7;
}
