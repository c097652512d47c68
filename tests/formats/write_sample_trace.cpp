// Usage: write_sample_trace FOLDER. Makes the sample trace for the tests that are not in C++.
#include "formats/sample_trace.h"

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    luge::testing::ScratchTrace scratch(
        {.recording = {.host = "here", .realtime_start = 1, .boottime_start = 5'000'000}});
    std::filesystem::copy(luge::testing::write_sample_trace(scratch), argv[1]);
}
