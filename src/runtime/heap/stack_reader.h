// Reads the words of a stack for a walk, and never faults, wherever a wrong step leads.
//
// Only what cannot vanish is read in place: the thread's own stack from the stack pointer up, or on any other
// stack that pointer's page. The kernel copies the rest, anew for each walk.
#pragma once

#include "runtime/bytes.h"
#include "runtime/system.h"

namespace luge::runtime {

inline uintptr_t word_at(uintptr_t address) {
    return load<uintptr_t>(reinterpret_cast<const void*>(address));
}

class StackReader {
public:
    void find_own_stack();
    bool is_on_own_stack(uintptr_t address) const { return address >= bottom_ && address < top_; }

    void begin_walk(uintptr_t stack_pointer) {
        // The word below it holds the return address, so that page is there.
        low_ = stack_pointer - sizeof stack_pointer;
        high_ = is_on_own_stack(low_) ? top_ : whole_pages(stack_pointer);
        copied_page_ = 0;
    }
    // The range in which word_at() is safe.
    uintptr_t low() const { return low_; }
    uintptr_t high() const { return high_; }

    [[gnu::always_inline]] bool read(uintptr_t address, uintptr_t& word) {
        if (address < low_ || address > high_ - sizeof word) [[unlikely]] {
            if (!copy_page_of(address)) return false;
            word = copy_[address % kPageSize / sizeof word];
        } else {
            word = word_at(address);
        }
        return true;
    }

private:
    bool copy_page_of(uintptr_t address);

    uintptr_t bottom_;
    uintptr_t top_;
    uintptr_t low_;
    uintptr_t high_;
    uintptr_t copied_page_;
    uintptr_t copy_[kPageSize / sizeof(uintptr_t)];
};

}  // namespace luge::runtime
