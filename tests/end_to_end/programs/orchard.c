// The second source file, or the library, of garden.c.
#include "../cases/case.h"

FN void pick_apple(void) { sink += 4; }
