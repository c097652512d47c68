// A program to choose functions from and to name. It is linked with orchard.c.
#include "../cases/case.h"

void pick_apple(void);

FN void plant_bean(void) { sink += 1; }
FN void plant_pea(void) { sink += 2; }
static FN void water(void) { sink += 3; }
FN void dig_long_trench(void) { __asm__ volatile(".rept 500\n nop\n .endr"); }

int main(void) {
    for (int i = 0; i < 3; i++) {
        plant_bean();
        plant_pea();
        water();
        dig_long_trench();
        pick_apple();
    }
    printf("%ld\n", sink);
}
