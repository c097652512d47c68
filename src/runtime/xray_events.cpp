#include "runtime/xray_events.h"

#include "runtime/bytes.h"
#include "runtime/label_events.h"
#include "runtime/listeners.h"
#include "runtime/safe_read.h"

namespace luge::runtime {
namespace {

Label* typed_label(uint16_t type) {
    static constexpr char kStart[] = "xray typed event ";
    char text[sizeof kStart + 5];
    const char* end = write_decimal(copy_bytes(text, kStart, sizeof kStart - 1), type);
    return find_label(
        {channel::LabelSort::kTypedEvent, {text, static_cast<size_t>(end - text)}, text_of("xray")});
}

}  // namespace

void on_xray_event(const SavedRegisters& registers, bool is_typed) {
    const ConnectionSet connections = listeners_of(is_typed ? LUGE_KIND_TYPED : LUGE_KIND_CUSTOM);
    if (connections == 0) return;
    // clang 14 leaves garbage above the low 32 bits of the size, and above the low 16 of the type.
    const auto* pushed = reinterpret_cast<const uint64_t*>(registers.stack());
    const auto size = static_cast<uint32_t>(pushed[0]);
    const auto type = static_cast<uint16_t>(is_typed ? pushed[2] : 0);
    Label* label =
        is_typed
            ? typed_label(type)
            : find_label({channel::LabelSort::kCustomEvent, text_of("xray custom event"), text_of("xray")});
    if (label == nullptr) return;

    static constexpr const char* kKeys[] = {"type", "data"};
    const luge_value_t both[] = {luge_uint(type), luge_bytes(reinterpret_cast<const void*>(pushed[1]), size)};
    const size_t first = is_typed ? 0 : 1;
    // Untraced, nothing reads the data, so a wrong pointer must do no harm.
    const Values values{both + first, 2 - first, kKeys + first,
                        !is_readable(pushed[1], size < LUGE_MAX_VALUE_BYTES ? size : LUGE_MAX_VALUE_BYTES)};
    for_each_connection(connections, [&](unsigned connection_index) {
        write_use_slowly(connection_index, *label, channel::LabelUse::kInstant, &values);
    });
}

}  // namespace luge::runtime
