#include <nvtx3/nvtx3.hpp>

struct Network {
    static constexpr const char* name = "network";
};

static void send() {
    NVTX3_FUNC_RANGE_IN(Network);
    nvtx3::mark_in<Network>("sent", nvtx3::payload(uint64_t{512}));
}

int main() {
    const nvtx3::scoped_range whole("whole");
    send();
}
