// A module of this process, with its image and stubs if it has any.
#pragma once

#include <link.h>

#include <atomic>

#include "channel/image.h"
#include "runtime/debugger.h"

namespace luge::runtime {

struct Module {
    const Elf64_Dyn* dynamic;  // identifies the module; null in an unused entry
    uintptr_t bias;
    // Set last and cleared first, since unwinders read the list without the lock.
    std::atomic<uint8_t*> stubs;
    size_t stubs_size;
    const channel::Image* image;
    size_t image_size;
    uint32_t image_page;      // where the image lies in the launcher's channel, or 0
    uint32_t id;              // by which the recorder knows the module
    uint32_t demotions_seen;  // how many of Control::demoted have been applied
    uint32_t removals_seen;   // how many of Control::removed have been applied
    bool is_patched;          // its code leads to its stubs
    bool keeps_stubs;         // for good, since the program has written over a jump to them
    bool still_loaded;
    DebuggerEntry debugger_entry;
    uintptr_t end;  // of its addresses, once it has an image

    // Without the lock, ask this before reading the image: another thread may be unloading any other module.
    bool overlaps(uintptr_t start, size_t size) const { return start < end && bias < start + size; }
    bool has_stub_at(uintptr_t address) const {
        const auto start = reinterpret_cast<uintptr_t>(stubs.load());
        return start != 0 && address - start < stubs_size;
    }
};

}  // namespace luge::runtime
