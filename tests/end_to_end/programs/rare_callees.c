// Hot, tiny functions that now and then call others. Each path's number of calls can be read off main().
#include <fcntl.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

static volatile unsigned long sink;
static int null_device;

SEPARATE void note(void) { sink++; }

SEPARATE void grow(int steps) {
    for (int step = 0; step < steps; step++) sink += step;
    note();
    sink++;
}

// Too short and too rare for a sample.
SEPARATE void check(void) { sink += 2; }

SEPARATE void forward(void) { check(); }

SEPARATE void push(long index) {
    if (index % 100000 == 0) grow(100000);
    if (index % 3000000 == 1) check();
    sink++;
}

SEPARATE void pop(long index) {
    if (index % 50000 == 0) grow(5000);
    if (index % 1000000 == 2) sink += write(null_device, "", 1);
    if (index % 5000000 == 3) forward();
    sink++;
}

int main(void) {
    null_device = open("/dev/null", O_WRONLY);
    for (long index = 0; index < 30000000; index++) {
        push(index);
        pop(index);
        if (index == 20000000) check();
    }
    grow(1);
    return 0;
}
