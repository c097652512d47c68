// Labels all that Kokkos reports to a tool. An argument has it set a tool of its own.
#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ProfileSection.hpp>
#include <cstdio>
#include <string>

__attribute__((noipa)) double solve() {
    const int size = 100'000;
    Kokkos::View<double*> pressure("pressure", size), saved("saved", size);
    Kokkos::Profiling::ProfilingSection section("all steps");
    section.start();
    double energy = 0;
    for (int step = 0; step < 10; step++) {
        Kokkos::Profiling::pushRegion("timestep");
        Kokkos::parallel_for("update", size, [=](int i) { pressure(i) += i; });
        Kokkos::parallel_reduce(
            "energy", size, [=](int i, double& sum) { sum += pressure(i); }, energy);
        Kokkos::deep_copy(saved, pressure);
        Kokkos::Profiling::popRegion();
    }
    section.stop();
    Kokkos::parallel_scan("offsets", size, [=](int i, double& sum, bool) { sum += saved(i); });
    Kokkos::Profiling::markEvent("solved");
    return energy;
}

static void set_callback() {
    Kokkos::Tools::Experimental::set_begin_parallel_scan_callback([](const char*, uint32_t, uint64_t* id) {
        *id = 12345;
        std::puts("solved soon");
    });
}

int main(int argc, char** argv) {
    const std::string way = argc > 1 ? argv[1] : "";
    Kokkos::InitArguments arguments;
    arguments.tool_lib = "./tool.so";
    if (way == "callback-before") set_callback();
    way == "library" ? Kokkos::initialize(arguments) : Kokkos::initialize(argc, argv);
    if (way == "callback-after") set_callback();
    std::printf("%.0f\n", solve());
    Kokkos::finalize();
}
