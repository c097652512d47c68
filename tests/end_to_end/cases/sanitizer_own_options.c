// case: A program that gives AddressSanitizer its own default options starts, and those options hold.
// builds: asan clang-asan
// exit: 43
// calls: overflow=1
#include "case.h"

const char* __asan_default_options(void) { return "exitcode=43:symbolize=0:log_path=report"; }

FN void overflow(volatile char* block, int size) { block[size] = 1; }

int main(void) { overflow(malloc(16), 16 + sink); }
