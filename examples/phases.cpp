// g++ examples/phases.cpp -Ibuild/include -Lbuild/lib -Wl,-rpath,$PWD/build/lib -lluge -o phases
// ./phases && build/bin/luge stats phases.trace
#include <cstdio>
#include <luge/luge.hpp>

static long steps_to_one(long number) {
    LUGE_PHASE("walk");
    long steps = 0;
    for (; number != 1; steps++) number = number % 2 == 0 ? number / 2 : 3 * number + 1;
    return steps;
}

int main() {
    const luge::Tracer tracer("phases.trace");  // not needed under `luge record`
    const luge::EventType<long, long> record("record", "number", "steps");

    LUGE_PHASE("search");
    luge::annotate("limit", 1000);
    long most = 0;
    for (long number = 1; number <= 1000; number++) {
        const long steps = steps_to_one(number);
        if (steps <= most) continue;
        most = steps;
        record.record(number, steps);
    }
    std::printf("The longest walk has %ld steps.\n", most);
}
