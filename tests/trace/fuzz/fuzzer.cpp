// The libFuzzer target for the trace reader. `run`, beside this file, builds and starts it.
#include <cstddef>
#include <cstdint>

#include "trace/fuzz/read_anything.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    luge::testing::read_anything({reinterpret_cast<const char*>(data), size});
    return 0;
}
