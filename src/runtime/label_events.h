// Writes the uses of labels into one connection's ring. Each function returns false if it could not.
#pragma once

#include "runtime/fast_write.h"
#include "runtime/labels.h"

namespace luge::runtime {

struct Values {
    const luge_value_t* values;
    size_t count;
    const char* const* keys;      // or null, for the fields of the label
    bool are_unreadable = false;  // then text and bytes are cut to nothing
};

bool write_use_slowly(unsigned connection_index, Label& label, channel::LabelUse use,
                      const Values* values = nullptr);

[[gnu::always_inline]] inline bool write_use(unsigned connection_index, Label& label, channel::LabelUse use) {
    ThreadSlot* slot = luge_thread_slots[connection_index];
    const uint32_t id = label.ids[connection_index].load(std::memory_order_acquire);
    return (slot != nullptr && id != 0 && try_write_label_use(*slot, channel::label_payload(id, use))) ||
           write_use_slowly(connection_index, label, use);
}

// Tells the recorder of a label now, and not at its first use.
bool define_label(unsigned connection_index, Label& label);
// The label is null for the range's stop.
bool write_range_end(unsigned connection_index, uint64_t range, Label* label);

}  // namespace luge::runtime
