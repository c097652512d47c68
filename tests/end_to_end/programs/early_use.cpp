// A thread uses a label with an earlier time than another thread's definition of it, as happens when a processor
// reads the clock ahead of the label's id. It changes that record while the recorder is stopped.
#include <luge/luge.h>

#include <barrier>
#include <cstdio>
#include <fstream>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "channel/layout.h"

using namespace luge::channel;

static std::vector<Record*> records_that(bool (*matches)(Record)) {
    std::vector<Record*> found;
    std::ifstream lines("/proc/self/maps");
    for (std::string line; std::getline(lines, line);) {
        size_t length = 0;
        const uint64_t start = std::stoull(line, &length, 16);
        if (line.find("rw-s") == std::string::npos ||
            std::stoull(line.substr(length + 1), nullptr, 16) - start < kSegmentSize)
            continue;
        for (Record& record : std::span(reinterpret_cast<Record*>(start + kShortSegmentStart),
                                        kShortSegmentSize / sizeof(Record)))
            if (record.stack() == 0 && matches(record)) found.push_back(&record);
    }
    return found;
}

[[gnu::noipa]] static void start_user() {}

int main() {
    std::barrier turn(2);
    std::thread user([&] {
        start_user();
        for (int step = 0; step < 2; step++) turn.arrive_and_wait();
        luge_mark("shared");
    });
    turn.arrive_and_wait();
    std::puts("ready");
    std::fflush(stdout);
    std::getchar();
    luge_mark("shared");
    turn.arrive_and_wait();
    user.join();

    const std::vector<Record*> definitions = records_that([](Record record) {
        return record.kind() == kMessage && message_type(record.payload()) == MessageType::kLabel;
    });
    const std::vector<Record*> uses = records_that([](Record record) {
        return record.kind() == kLabelUse && record.payload() == label_payload(1, LabelUse::kInstant);
    });
    for (Record* use : uses)
        *use = Record::make(kLabelUse, 0, definitions.at(0)->ticks() - 1000, use->payload());
    std::printf("%zu %zu\n", definitions.size(), uses.size());
}
