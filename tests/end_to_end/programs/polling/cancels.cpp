// Cancels threads at the end of a long write, which a stop has probably cut, and counts the destructors that do not run.
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>

namespace {

constexpr int kRounds = 10;
constexpr long kMostRead = 200 << 20;

int ends[2];
char zeros[256 << 20], bytes[1 << 20];
int skipped = kRounds;

struct Guard {
    ~Guard() { skipped--; }
};

void* write_much(void*) {
    const Guard guard;
    while (write(ends[1], zeros, sizeof zeros) > 0) continue;
    return nullptr;
}

}  // namespace

int main() {
    for (int round = 0; round < kRounds; round++) {
        pthread_t thread{};
        if (pipe(ends) != 0) return 2;
        fcntl(ends[0], F_SETPIPE_SZ, sizeof bytes);
        if (pthread_create(&thread, nullptr, write_much, nullptr) != 0) return 2;
        for (long done = 0; done < kMostRead;) done += read(ends[0], bytes, sizeof bytes);
        pthread_cancel(thread);
        pthread_join(thread, nullptr);
    }
    std::printf("skipped %d\n", skipped);
}
