#include "runtime/locks.h"

#include "runtime/system.h"

namespace luge::runtime {
namespace {

std::atomic<Locks*> made;

}  // namespace

bool make_locks() {
    if (made.load() != nullptr) return true;
    auto* fresh = reinterpret_cast<Locks*>(map_wiped_by_fork(sizeof(Locks)));
    if (Locks* none = nullptr; fresh != nullptr && !made.compare_exchange_strong(none, fresh))
        sys(SYS_munmap, fresh, sizeof(Locks));
    return fresh != nullptr;
}

Locks& locks() { return *made.load(std::memory_order_acquire); }

}  // namespace luge::runtime
