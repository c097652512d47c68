#include "runtime/sandbox/lasting_children.h"

#include "runtime/locks.h"
#include "runtime/sandbox/foreign_threads.h"
#include "runtime/thread.h"

namespace luge::runtime {
namespace {

constexpr size_t kMostChildren = 256;
constexpr uint32_t kProbesBetweenPolls = 16;

// Only the parent asks the kernel about a child: to another thread the id may mean nothing, and after a fork
// the pointer may be in use by the copy of that very child.
struct Child {
    std::atomic<uintptr_t> parent;  // the parent's thread pointer; 0 in an unused entry
    uintptr_t pointer;
    uint32_t process_key;
    int tid;
};
constinit Child children[kMostChildren]{};

constinit __thread uint32_t probes_until_poll = 0;  // 0 if the thread has no child to poll
constinit __thread uint32_t last_asked = 0;

uint32_t process_key() { return launcher.process != nullptr ? launcher.process->key : 0; }

}  // namespace

// A child for which there is no room keeps its pointer foreign for good.
void note_lasting_child(int tid, uintptr_t pointer) {
    for (Child& child : children) {
        if (uintptr_t unused = 0; !child.parent.compare_exchange_strong(unused, thread_pointer())) continue;
        child.pointer = pointer;
        child.process_key = process_key();
        child.tid = tid;
        probes_until_poll = kProbesBetweenPolls;
        return;
    }
}

void poll_lasting_children() {
    if (probes_until_poll == 0 || --probes_until_poll != 0) return;
    const SignalsBlocked blocked;
    for (size_t step = 0; step < kMostChildren; step++) {
        Child& child = children[++last_asked % kMostChildren];
        if (child.parent.load() != thread_pointer() || child.process_key != process_key()) continue;
        probes_until_poll = kProbesBetweenPolls;
        if (sys(SYS_kill, child.tid, 0) != -ESRCH) return;
        remove_foreign_pointer(child.pointer);
        child.parent.store(0);
    }
}

}  // namespace luge::runtime
