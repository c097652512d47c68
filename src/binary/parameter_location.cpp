// Only a parameter's first location counts. A later one may hold what the function has assigned to it.
#include "binary/parameter_location.h"

#include <dwarf.h>

#include <algorithm>

namespace luge::binary {
namespace {

using Byte = Object::Byte;

constexpr uint64_t kMostPieceBytes = 1024;

std::optional<uint64_t> register_of(const Dwarf_Op& operation) {
    if (operation.atom >= DW_OP_reg0 && operation.atom <= DW_OP_reg31) return operation.atom - DW_OP_reg0;
    return operation.atom == DW_OP_regx ? std::optional(operation.number) : std::nullopt;
}

Object moved(const Object& value, uint64_t distance) {
    if (distance == 0) return value;
    const std::optional<Pointer> pointer = value.as_pointer();
    return pointer ? Object::holding(pointer->plus(distance)) : Object();
}

// A value that was computed from an argument is not that argument.
bool is_argument(const Place& place) {
    return place.is_in_memory ? place.source.base.bank != Register::Bank::kAlignedFrame
                              : place.source.offset == 0 && !place.source.is_on_stack();
}

}  // namespace

// Knows the expressions that need no more than one value, and perhaps a constant above it.
class ParameterLocator::Evaluation {
public:
    Evaluation(const ParameterLocator& locator, const Prologue& state, Dwarf_Attribute& attribute,
               bool has_settled_frame)
        : locator_(locator), state_(state), attribute_(attribute), has_settled_frame_(has_settled_frame) {}

    Object run(std::span<const Dwarf_Op> operations, uint64_t size) {
        std::vector<Byte> bytes;
        auto add = [&](const Object& piece, uint64_t piece_size) {
            for (uint64_t index = 0; index < piece_size && bytes.size() < kMostPieceBytes; index++) {
                const Byte byte = piece.byte(index);
                bytes.push_back(byte && is_argument(*byte) ? byte : std::nullopt);
            }
        };
        for (const Dwarf_Op& operation : operations) {
            if (operation.atom == DW_OP_bit_piece) return Object(std::move(bytes));
            if (operation.atom == DW_OP_piece)
                add(take(operation.number), operation.number);
            else
                is_understood_ &= apply(operation);
        }
        if (!bytes.empty()) return Object(std::move(bytes));
        Object whole = take(size);
        // Of a large object in memory, only the address is kept.
        if (size > kMostPieceBytes && whole.run(size)) return whole;
        add(whole, size);
        return Object(std::move(bytes));
    }

private:
    Object take(uint64_t size) {
        const Object piece = !is_understood_ ? Object() : is_value_ ? top_ : loaded(size);
        top_ = {};
        constant_.reset();
        is_value_ = has_top_ = false;
        is_understood_ = true;
        return piece;
    }

    Object loaded(uint64_t size) const {
        const std::optional<Pointer> address = top_.as_pointer();
        return address ? locator_.prologue_.first_at(*address, size) : Object();
    }

    bool push(Object value) {
        top_ = std::move(value);
        return !std::exchange(has_top_, true) && !constant_;
    }

    Object base_register(uint64_t number) const {
        return has_settled_frame_ && (number == kStackPointer || number == kFramePointer)
                   ? locator_.prologue_.in_settled_register(number)
                   : state_.in_register(number);
    }

    bool push_entry_value(const Dwarf_Op& operation) {
        Dwarf_Attribute inner;
        Dwarf_Op* operations = nullptr;
        size_t count = 0;
        if (dwarf_getlocation_attr(&attribute_, &operation, &inner) != 0 ||
            dwarf_getlocation(&inner, &operations, &count) != 0 || count != 1)
            return false;
        return push(register_at_entry(register_of(operations[0]).value_or(kDwarfRegisters)));
    }

    // A mask only clears the bytes that a narrow value does not have.
    bool combine(uint8_t atom) {
        const std::optional<uint64_t> constant = std::exchange(constant_, std::nullopt);
        if (!constant) return false;
        if (atom == DW_OP_and)
            return *constant == 1 || *constant == UINT8_MAX || *constant == UINT16_MAX ||
                   *constant == UINT32_MAX;
        top_ = moved(top_, atom == DW_OP_plus ? *constant : -*constant);
        return true;
    }

    bool apply(const Dwarf_Op& operation) {
        const uint8_t atom = operation.atom;
        if (const std::optional<uint64_t> number = register_of(operation)) {
            is_value_ = true;
            return push(state_.in_register(*number));
        }
        if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
            return push(moved(base_register(atom - DW_OP_breg0), operation.number));
        const bool is_literal = atom >= DW_OP_lit0 && atom <= DW_OP_lit31;
        if (is_literal || (atom >= DW_OP_const1u && atom <= DW_OP_consts))
            return !std::exchange(constant_, is_literal ? atom - DW_OP_lit0 : operation.number);
        if (atom == DW_OP_plus || atom == DW_OP_minus || atom == DW_OP_and) return combine(atom);
        if (constant_) return false;
        switch (atom) {
            case DW_OP_fbreg:
                return push(moved(locator_.frame_base(), operation.number));
            case DW_OP_entry_value:
            case DW_OP_GNU_entry_value:
                return push_entry_value(operation);
            case DW_OP_deref:
            case DW_OP_deref_size:
                top_ = loaded(atom == DW_OP_deref ? kWordBytes : operation.number);
                return true;
            case DW_OP_plus_uconst:
                top_ = moved(top_, operation.number);
                return true;
            case DW_OP_stack_value:
                return is_value_ = true;
            // LLVM widens a boolean like this.
            case DW_OP_convert:
            case DW_OP_GNU_convert:
                top_ = Object({top_.byte(0)});
                return locator_.is_from_llvm_;
            default:
                return false;
        }
    }

    const ParameterLocator& locator_;
    const Prologue& state_;
    Dwarf_Attribute& attribute_;
    const bool has_settled_frame_;
    Object top_;
    std::optional<uint64_t> constant_;
    bool has_top_ = false;
    bool is_value_ = false;  // or else `top_` is the value's address
    bool is_understood_ = true;
};

ParameterLocator::ParameterLocator(Dwarf_Die function, uint64_t address, Bytes code, bool is_optimised,
                                   bool is_from_llvm)
    : function_(function),
      address_(address),
      code_(code),
      is_optimised_(is_optimised),
      is_from_llvm_(is_from_llvm),
      prologue_(code, is_optimised) {}

Object ParameterLocator::frame_base() const {
    Dwarf_Die function = function_;
    Dwarf_Attribute attribute;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_getlocation(dwarf_attr(&function, DW_AT_frame_base, &attribute), &operations, &count) != 0 ||
        count != 1)
        return {};
    if (operations[0].atom == DW_OP_call_frame_cfa)
        return moved(register_at_entry(kStackPointer), kWordBytes);
    const uint64_t number = register_of(operations[0]).value_or(kDwarfRegisters);
    return number == kStackPointer || number == kFramePointer ? prologue_.in_settled_register(number)
                                                              : Object();
}

Object ParameterLocator::locate(Dwarf_Die parameter, uint64_t size) const {
    Dwarf_Attribute attribute;
    if (dwarf_attr(&parameter, DW_AT_location, &attribute) == nullptr) return {};
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    // The list need not be in order, since a function's cold part may come first.
    std::optional<uint64_t> first_start;
    std::span<const Dwarf_Op> first;
    bool is_list = true;
    for (ptrdiff_t next = 0;
         (next = dwarf_getlocations(&attribute, next, &base, &start, &end, &operations, &count)) > 0;) {
        is_list = end != UINT64_MAX;
        const uint64_t offset = is_list ? start - address_ : 0;
        if (offset >= first_start.value_or(code_.size())) continue;
        first_start = offset;
        first = {operations, count};
    }
    if (!first_start) return {};
    const Prologue state(code_, is_optimised_, *first_start);
    if (!state.has_reached_its_end()) return {};
    // LLVM counts from the body's frame even for a range that includes the prologue.
    return Evaluation(*this, state, attribute, is_from_llvm_ || !is_list).run(first, size);
}

Object ParameterLocator::with_used_registers(const Object& located, const Object& conventional,
                                             uint64_t size) const {
    if (conventional.address()) return located;
    std::vector<Byte> bytes;
    for (uint64_t index = 0; index < std::min(size, kMostPieceBytes); index++) {
        const Byte byte = conventional.byte(index);
        bytes.push_back(byte && prologue_.has_used(byte->source.base) ? byte : located.byte(index));
    }
    return Object(std::move(bytes));
}

bool ParameterLocator::is_unused_on_stack(const Object& object, uint64_t size) const {
    const std::optional<Pointer> address = object.address();
    return address && address->is_on_stack() && !prologue_.refers_to(*address, size);
}

bool ParameterLocator::is_overwritten(const Object& object) const {
    const std::optional<Pointer> address = object.address();
    return address && address->is_on_stack() && prologue_.has_stored_at(*address);
}

}  // namespace luge::binary
