// libFuzzer's entry points. The environment variable LUGE_FUZZ_TARGET chooses the target.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "fuzz/inquiry.h"
#include "fuzz/targets.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace {

using namespace luge::fuzz;

const Target& chosen_target() {
    static const char* const name = std::getenv("LUGE_FUZZ_TARGET");
    static const Target* const target =
        std::ranges::find(kTargets, std::string_view(name ? name : ""), &Target::name);
    if (target != std::end(kTargets)) return *target;
    std::fputs("LUGE_FUZZ_TARGET must name a target in tests/fuzz/targets.h\n", stderr);
    std::_Exit(2);
}

void mutate_bytes(std::string& bytes) {
    constexpr size_t kMostGrowth = 16;
    const size_t size = bytes.size();
    bytes.resize(size + kMostGrowth);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    chosen_target().run({data, size});
    return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
    if (chosen_target().run != trace_files) return LLVMFuzzerMutate(data, size, most);
    std::mt19937 random(seed);
    Inquiry inquiry = Inquiry::unpack({reinterpret_cast<char*>(data), size});
    inquiry.mutate(random, mutate_bytes);
    return inquiry.pack().copy(reinterpret_cast<char*>(data), most);
}
