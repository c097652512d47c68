// A module's image: the selected part of its plan, with function ids filled in, as the recorder puts it into
// the channel. One image serves every process that loads the module.
#pragma once

#include <cstdint>

#include "channel/code_change.h"
#include "channel/heap.h"
#include "channel/probe.h"

namespace luge::channel {

// An array that lies `offset` bytes after the start of the image.
template <typename T>
struct ImageArray {
    uint32_t offset;
    uint32_t count;
};

struct CodeSegment {
    uint32_t address;  // both are whole pages
    uint32_t size;
    uint32_t protection;
};

struct AddressRange {
    uint32_t address;
    uint32_t size;
};

// Consecutive elements of one of the image's arrays.
struct ChangeRun {
    uint32_t first;
    uint32_t count;
};

struct Demotion {
    ChangeRun changes;  // of Image::demote
    ChangeRun fields;   // of Image::demotion_fields
};

// What leads one function, or one sled, to the stubs.
struct Installation {
    ChangeRun changes;  // of Image::install
    // The installations that may have an island among its displaced bytes, and itself.
    uint32_t first_dependant;
    uint32_t last_dependant;
};

struct Image {
    uint32_t first_function;  // the id of the module's first function
    uint32_t low_address;     // the module's extent, all of which the stubs must be able to reach
    uint32_t high_address;
    ImageArray<CodeSegment> code_segments;
    ImageArray<AddressRange> patched_pages;  // of the module; in runs
    ImageArray<uint8_t> stubs;
    ImageArray<uint32_t> relative_fields;  // in the stubs: displacements to the module
    ImageArray<uint32_t> absolute_fields;  // in the stubs: addresses in the module
    ImageArray<UnwindRow> unwind_rows;
    ImageArray<Island> islands;      // of all functions, installed or not
    ImageArray<CodeChange> install;  // leads the patch sites to the stubs
    ImageArray<CodeChange> silence;  // turns off the probes of installed functions that are not traced
    ImageArray<MovedSled> moved_sleds;
    CodeSegment sled_map;  // the pages of their entries
    ImageArray<CodeChange> demote;
    ImageArray<DemotionField> demotion_fields;
    ImageArray<Demotion> demotions;  // one for each function
    // Ranges for runtime/call_sites.h, sorted by address. They are empty if every call must stay as it is.
    ImageArray<AddressRange> traced_code;
    ImageArray<AddressRange> plt;
    ImageArray<AddressRange> bound_slots;  // of the GOT, which the loader fills once
    // For taking probes out and for attaching; empty unless the recording may do that.
    ImageArray<CodeChange> remove;
    ImageArray<ChangeRun> removals;  // one for each function
    ImageArray<Copy> copies;         // of the installed functions, by address
    // Every image has these, since an attachment first takes out the probes that any earlier recording has
    // left.
    ImageArray<Installation> installations;  // one for each function, and then for each of Plan::sled_changes
    // Only with --heap, which gives an image even to a module that gets no stubs.
    ImageArray<FrameStepRow> frame_steps;
    bool is_allocator;  // a library that has `malloc`, and so maps memory for its own purposes

    template <typename T>
    struct View {
        const T* first;
        uint32_t count;
        const T* begin() const { return first; }
        const T* end() const { return first + count; }
        const T& operator[](uint32_t index) const { return first[index]; }
        // In a sorted view, the last element whose key is at most the one given; or null.
        const T* at_or_before(auto member, uint32_t key) const {
            uint32_t low = 0;
            for (uint32_t high = count; low < high;) {
                const uint32_t middle = low + (high - low) / 2;
                if (first[middle].*member <= key)
                    low = middle + 1;
                else
                    high = middle;
            }
            return low == 0 ? nullptr : &first[low - 1];
        }
    };

    template <typename T>
    View<T> view(ImageArray<T> array) const {
        return {reinterpret_cast<const T*>(reinterpret_cast<const uint8_t*>(this) + array.offset),
                array.count};
    }
};

}  // namespace luge::channel
