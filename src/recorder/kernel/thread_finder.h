// Finds the traced thread that the kernel means by its ids.
#pragma once

#include <unordered_map>

#include "recorder/drain/collector.h"

namespace luge::recorder {

class ThreadFinder {
public:
    explicit ThreadFinder(const Collector& collector) : collector_(collector) {}

    // Threads may have started or ended since the last round.
    void begin_round();

    struct Found {
        const TracedProcess* process = nullptr;  // null if it may be a traced thread that cannot be told
        const TracedThread* thread = nullptr;    // null if it has no ring
        int tid = 0;                             // as its process knows it
    };
    Found find(int pid, int tid, trace::Nanos time);

private:
    // A process in a container has other ids for itself than the recorder has for it.
    struct OwnIds {
        uint64_t pid_namespace;
        int pid;
        int tid;
        std::weak_ptr<const TracedProcess> process;  // in which the thread was last found
    };
    std::optional<OwnIds> own_ids(int pid, int tid);

    const Collector& collector_;
    std::unordered_multimap<int, const TracedThread*> threads_;  // by their own ids
    bool is_listed_ = false;
    bool has_containers_ = false;
    std::unordered_map<int, std::optional<OwnIds>> translated_;
};

}  // namespace luge::recorder
