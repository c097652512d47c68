// A thread's open phases, each with the connections that have its start, and so need its stop.
//
// A signal handler may start and stop phases at any point in between. So the count goes up before an entry is
// written, and down after it has been read.
#pragma once

#include "runtime/labels.h"
#include "runtime/listeners.h"

namespace luge::runtime::open_phases {

// A label and a set of connections in one word, which is possible since an address has 48 bits.
class Entry {
public:
    Entry() = default;
    Entry(Label& label, ConnectionSet connections)
        : bits_(reinterpret_cast<uintptr_t>(&label) << 16 | connections) {}

    Label* label() const { return reinterpret_cast<Label*>(bits_ >> 16); }
    ConnectionSet connections() const { return bits_ & 0xffff; }

    bool operator==(const Entry&) const = default;

private:
    uint64_t bits_;
};

inline constexpr size_t kNear = 16;
inline constexpr uint64_t kOneListed = uint64_t{1} << 32;

// Thread-local storage is scarce, and nothing frees memory when a thread ends. So deeper entries are in
// memory that the thread has only until its outermost phase stops.
struct Storage {
    Entry near[kNear];
    Entry* far;
};
extern constinit __thread Storage storage;

bool make_far_room();
void give_back_far();

inline size_t count() { return luge_inline_open_ >> 32; }
inline Entry& at(size_t index) { return index < kNear ? storage.near[index] : storage.far[index - kNear]; }

// Returns false if there is no memory.
inline bool push(Entry entry) {
    const size_t index = count();
    if (index >= kNear && !make_far_room()) [[unlikely]]
        return false;
    luge_inline_open_ += kOneListed;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    at(index) = entry;
    return true;
}

// Takes out `entry` if it is the innermost. This is a short cut, which also returns false if there are deep
// entries.
inline bool take_if_innermost(Entry entry) {
    const size_t index = count() - 1;
    if (index >= kNear || storage.near[index] != entry || storage.far != nullptr) return false;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    luge_inline_open_ -= kOneListed;
    return true;
}

// Takes out the innermost entry whose label matches. Returns false if there is none.
template <typename Matches>
[[gnu::always_inline]] inline bool take(Entry& entry, Matches matches) {
    const size_t size = count();
    for (size_t index = size; index-- > 0;) {
        entry = at(index);
        if (!matches(entry.label())) continue;
        for (; index + 1 < size; index++) at(index) = at(index + 1);
        std::atomic_signal_fence(std::memory_order_seq_cst);
        luge_inline_open_ -= kOneListed;
        if (size == 1 && storage.far != nullptr) [[unlikely]]
            give_back_far();
        return true;
    }
    return false;
}

}  // namespace luge::runtime::open_phases
