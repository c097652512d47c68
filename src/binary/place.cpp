#include "binary/place.h"

namespace luge::binary {

Pointer Pointer::plus(uint64_t distance) const {
    Pointer moved = *this;
    moved.offset = static_cast<int32_t>(static_cast<uint64_t>(offset) + distance);
    return moved;
}

bool Pointer::is_on_stack() const {
    return load_count == 0 &&
           (base.bank == Register::Bank::kStackPointer || base.bank == Register::Bank::kAlignedFrame);
}

Place Place::plus(uint64_t distance) const {
    return is_in_memory ? Place{source.plus(distance), true}
                        : Place{source, false, static_cast<uint8_t>(byte + distance)};
}

Object Object::at(const Pointer& address) {
    Object object;
    object.address_ = address;
    return object;
}

Object Object::holding(const Pointer& value) {
    Object object;
    for (uint8_t byte = 0; byte < kWordBytes; byte++) object.bytes_.emplace_back(Place{value, false, byte});
    return object;
}

Object::Byte Object::byte(uint64_t index) const {
    if (address_) return Place{address_->plus(index), true};
    return index < bytes_.size() ? bytes_[index] : std::nullopt;
}

Object Object::from(uint64_t offset) const {
    if (offset > INT32_MAX / 2) return {};
    if (address_) return at(address_->plus(offset));
    if (offset >= bytes_.size()) return {};
    return Object(std::vector<Byte>(bytes_.begin() + static_cast<ptrdiff_t>(offset), bytes_.end()));
}

Object::Byte Object::run(uint64_t size) const {
    const Byte first = byte(0);
    for (uint64_t index = 1; first && index < size; index++)
        if (byte(index) != first->plus(index)) return std::nullopt;
    return first;
}

std::optional<Pointer> Object::address() const {
    const Byte first = byte(0);
    return first && first->is_in_memory ? std::optional(first->source) : std::nullopt;
}

std::optional<Pointer> Object::as_pointer() const {
    const Byte first = run(kWordBytes);
    if (!first) return std::nullopt;
    Pointer pointer = first->source;
    if (!first->is_in_memory) return pointer;
    // The last load is kept for the value itself.
    if (pointer.load_count == kMostLoads - 1) return std::nullopt;
    pointer.loads[pointer.load_count++] = pointer.offset;
    pointer.offset = 0;
    return pointer;
}

Object Object::pointee() const {
    const std::optional<Pointer> pointer = as_pointer();
    return pointer ? at(*pointer) : Object();
}

}  // namespace luge::binary
