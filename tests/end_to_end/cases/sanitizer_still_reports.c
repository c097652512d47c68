// case: AddressSanitizer still catches a heap overflow, and obeys the user's options.
// builds: asan clang-asan
// env: ASAN_OPTIONS=exitcode=42:symbolize=0:log_path=report
// exit: 42
// calls: overflow=1
// paths: main;overflow=1
#include "case.h"

FN void overflow(volatile char* block, int size) { block[size] = 1; }

int main(void) { overflow(malloc(16), 16 + sink); }
