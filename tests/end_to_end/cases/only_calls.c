// case: Unoptimised functions that only call others have no room of their own, and no padding beside them.
// builds: O0
// calls: first=3 second=3 both=1000000 leaf=2000003
// paths: main;first;second=3
// paths-all: main;first;second;leaf=3 main;both;leaf=2000000
#include "case.h"

FN void leaf(void) { sink += 1; }
FN void second(void) { leaf(); }
FN void first(void) { second(); }
FN void both(void) {
    leaf();
    leaf();
}

int main(void) {
    for (int i = 0; i < 3; i++) first();
    for (int i = 0; i < 1000000; i++) both();
    printf("%ld\n", sink);
}
