// Cancels a thread that is blocked in a large write, after a line of input, and says whether its destructor ran.
#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

namespace {

int ends[2];
char bytes[1 << 20];
const char* outcome = "skipped";

struct Guard {
    ~Guard() { outcome = "destroyed"; }
};

void* write_much(void*) {
    const Guard guard;
    while (write(ends[1], bytes, sizeof bytes) > 0) continue;
    return nullptr;
}

}  // namespace

int main() {
    pthread_t thread{};
    if (pipe(ends) != 0 || pthread_create(&thread, nullptr, write_much, nullptr) != 0) return 2;
    for (int written = 0; written == 0; usleep(1000)) ioctl(ends[0], FIONREAD, &written);
    std::puts("ready");
    std::fflush(stdout);
    std::getchar();
    pthread_cancel(thread);
    pthread_join(thread, nullptr);
    std::puts(outcome);
}
