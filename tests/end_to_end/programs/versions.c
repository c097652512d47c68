// Two versions of a program: with -DNEW, `parse` is slower, `render` is called more often, and `audit` is new.
#include "../cases/case.h"

#ifndef NEW
#define NEW 0
#endif

// Sleeps are the same on a busy machine.
FN void parse(void) { sink = usleep(NEW ? 12000 : 2000); }
FN void render(void) { sink = usleep(4000); }
FN void audit(void) { sink = usleep(3000); }
FN void steady(void) { sink = usleep(4000); }

int main(void) {
    for (int i = 0; i < 10; i++) {
        parse();
        for (int times = NEW ? 3 : 1; times > 0; times--) render();
        if (NEW) audit();
        steady();
    }
}
