// libFuzzer's entry point. The environment variable LUGE_FUZZ_TARGET chooses the target.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "patch/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    using luge::fuzz::kTargets;
    static const char* const name = std::getenv("LUGE_FUZZ_TARGET");
    static const auto* const target =
        std::ranges::find(kTargets, std::string_view(name ? name : ""), &luge::fuzz::Target::name);
    if (target == kTargets.end()) {
        std::fputs("LUGE_FUZZ_TARGET must name a target in tests/patch/fuzz/targets.cpp\n", stderr);
        std::_Exit(2);
    }
    target->run({data, size});
    return 0;
}
