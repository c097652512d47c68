#include "runtime/api/open_phases.h"

__thread uint64_t luge_inline_open_;

namespace luge::runtime::open_phases {
namespace {

constexpr size_t kFarEntries = 4 << 20;

std::atomic<Entry*> spare;  // saves a recursion that is run again and again from mapping each time

}  // namespace

constinit __thread Storage storage{};

bool make_far_room() {
    if (storage.far == nullptr) {
        Entry* far = spare.exchange(nullptr);
        storage.far =
            far != nullptr
                ? far
                : reinterpret_cast<Entry*>(map_private(kFarEntries * sizeof(Entry), 0, MAP_NORESERVE));
    }
    return storage.far != nullptr && count() < kNear + kFarEntries;
}

void give_back_far() {
    Entry* far = std::atomic_ref(storage.far).exchange(nullptr);
    if (Entry* older = spare.exchange(far)) sys(SYS_munmap, older, kFarEntries * sizeof(Entry));
}

}  // namespace luge::runtime::open_phases
