// Finds the threads of a process and of its descendants, soon after they start.
//
// The kernel hands out ids in order and shows the last one, so only new ids need to be checked. A slower walk
// through the lists of threads and children finds the rest.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "recorder/ptrace/task_files.h"

namespace luge::recorder {

class Family {
public:
    struct Member {
        int pid = 0;
        int tid = 0;
        bool is_new = true;  // or else it was known under another id
    };

    // The next search finds that process's threads and descendants.
    void add_process(int pid);
    // Gives each thread once, unless it is forgotten. It walks only if there is time.
    std::vector<Member> find_new(int64_t now, bool has_time);
    void forget(Member member);

private:
    void add(Member member);
    bool check_id(int id);
    void walk(int pid);

    ProcFile load_average_{"/proc/loadavg"};
    int last_checked_ = 0;             // the last id that has been checked
    std::vector<int> not_yet_listed_;  // ids that were handed out, but not yet in /proc
    int64_t next_walk_ = 0;
    int id_at_last_walk_ = -1;
    std::unordered_map<int, std::unordered_set<int>> threads_;  // by process
    std::vector<Member> found_;
};

}  // namespace luge::recorder
